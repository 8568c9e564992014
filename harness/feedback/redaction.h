#pragma once

// What a model must not see in a verdict's texts.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace warpmark {

// Leaves a source file's or a library's name of a path and `<path>` of any other, and masks
// addresses, `seed`, and any number as long as the seeds derived from it. So the result is the same
// in every process and on every machine. It is UTF-8 without control characters.
std::string redact(std::string_view text, std::uint64_t seed);

// The text up to where it has had `max_numbers` numbers, so that it cannot hold a tensor.
std::string_view up_to_numbers(std::string_view text, std::size_t max_numbers);

}  // namespace warpmark
