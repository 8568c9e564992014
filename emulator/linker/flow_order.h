#pragma once

#include <vector>

#include "emulator/ptx/types.h"

namespace warpmark::emulator {

// Numbers the nodes of a control-flow graph, entered at node 0, so that a node comes after all
// that lead to it (loops apart) and a loop's exits come after its body. Running the lowest number
// first then reconverges lanes where a GPU does. The order of the text would not: the compiler
// moves unlikely blocks to the end.
std::vector<U32> flow_order(const std::vector<std::vector<U32>>& successors);

}  // namespace warpmark::emulator
