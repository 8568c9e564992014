#pragma once

#include <optional>
#include <set>
#include <string_view>

#include "emulator/ptx/syntax.h"

namespace warpmark::emulator {

// No memory has this address. Missing unless the module defines a device function of that name.
std::optional<U64> function_address(const ModuleSyntax& module, std::string_view name);

// The device functions that are named anywhere but in a call.
std::set<std::string_view> functions_pointed_to(const ModuleSyntax& module);

}  // namespace warpmark::emulator
