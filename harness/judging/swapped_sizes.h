#pragma once

// The sizes that may stand in for the small one, for an answer that was written for the full size.
//
// Such an answer may rely on a multiple of its tile, or have a number of channels written into it.
// Nothing of that is read from its text: it is run at sizes that keep more of the full one.

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "core/problem/problem_description.h"

namespace warpmark {

using Dims = std::map<std::string, std::int64_t>;

// Nothing where the problem cannot take those dimensions.
using Describer = std::function<std::optional<ProblemDescription>(const Dims&)>;

// Whether an answer's values can be checked at that size in some seconds.
bool is_affordable(const ProblemDescription& problem);

// At most two, the cheaper first. No dimension is below its small value, so none of them hides a
// fault that needs room to show.
std::vector<Dims> swapped_sizes(const ProblemDescription& small, const ProblemDescription& full,
                                const Describer& describe);

}  // namespace warpmark
