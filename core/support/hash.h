#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace warpmark {

// SHA-256 in lower-case hex, as sha256sum prints it.
std::string sha256(std::string_view content);

// One digest of several parts, in which moving bytes between parts changes the result.
std::string hash_parts(std::initializer_list<std::string_view> parts);

// A seed for `purpose` that reveals nothing of `secret` or of other purposes' seeds (HMAC-SHA-256).
std::uint64_t derive_seed(std::uint64_t secret, std::string_view purpose);

}  // namespace warpmark
