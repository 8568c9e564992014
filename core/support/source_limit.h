#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <string>
#include <string_view>

namespace warpmark {

// For an answer, an extension, and a problem that a client sends.
constexpr std::size_t max_source_bytes = 256 << 10;

// `what` is one of those.
inline std::string over_source_limit(std::string_view what) {
  return fmt::format("the {} is over the limit of {} KiB", what, max_source_bytes >> 10);
}

}  // namespace warpmark
