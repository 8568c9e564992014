#include "core/support/hash.h"

#include <fmt/ranges.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>
#include <cstring>
#include <stdexcept>

namespace warpmark {
namespace {

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace

std::string sha256(std::string_view content) {
  Digest digest{};
  if (SHA256(bytes_of(content), content.size(), digest.data()) == nullptr) {
    throw std::runtime_error("OpenSSL cannot compute SHA-256");
  }
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string hash_parts(std::initializer_list<std::string_view> parts) {
  std::string digests;
  for (const std::string_view part : parts) digests += sha256(part);
  return sha256(digests);
}

std::uint64_t derive_seed(std::uint64_t secret, std::string_view purpose) {
  Digest digest{};
  if (HMAC(EVP_sha256(), &secret, sizeof secret, bytes_of(purpose), purpose.size(), digest.data(),
           nullptr) == nullptr) {
    throw std::runtime_error("OpenSSL cannot compute HMAC-SHA-256");
  }
  std::uint64_t seed = 0;
  std::memcpy(&seed, digest.data(), sizeof seed);
  return seed;
}

}  // namespace warpmark
