#include "harness/service/access.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/support/errors.h"
#include "core/support/files.h"
#include "core/support/hash.h"
#include "core/support/text.h"
#include "harness/service/protocol.h"

namespace warpmark::service {
namespace {

constexpr std::size_t min_token_bytes = 16;
constexpr std::size_t max_token_bytes = 4096;

std::string header_of(const Request& request, const std::string& name) {
  const auto header = request.headers.find(name);
  return header == request.headers.end() ? "" : header->second;
}

// The port may be any, as through an SSH tunnel.
std::string without_port(const std::string& authority) {
  if (authority.starts_with('[')) return authority.substr(1, authority.find(']') - 1);
  return authority.substr(0, authority.find(':'));
}

// Digests, so that the time tells nothing of the length either.
bool is_same_secret(std::string_view given, std::string_view secret) {
  const std::string expected = sha256(secret);
  return CRYPTO_memcmp(sha256(given).data(), expected.data(), expected.size()) == 0;
}

void check_token(const Request& request, const std::string& token) {
  constexpr std::string_view scheme = "bearer ";
  const std::string given = header_of(request, "authorization");
  const bool is_bearer = to_lower(given.substr(0, scheme.size())) == scheme;
  if (is_bearer && is_same_secret(trim(std::string_view(given).substr(scheme.size())), token)) {
    return;
  }
  throw Refusal(http::unauthorized,
                is_bearer ? "the token is wrong" : "send the header Authorization: Bearer TOKEN",
                {{"WWW-Authenticate", "Bearer"}});
}

// A page can make its browser post to loopback, and can read the reply by pointing its own name
// there. It cannot set these headers.
void check_is_no_page(const Request& request) {
  if (request.headers.contains("host") && !is_loopback(without_port(header_of(request, "host")))) {
    throw Refusal(http::forbidden,
                  "a server without a token answers only to localhost or a loopback address");
  }
  const std::string site = header_of(request, "sec-fetch-site");
  if (request.headers.contains("origin") || (!site.empty() && site != "none")) {
    throw Refusal(http::forbidden, "a server without a token does not answer web pages");
  }
}

}  // namespace

bool is_loopback(const std::string& host) {
  if (in_addr address{}; inet_pton(AF_INET, host.c_str(), &address) == 1) {
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  if (in6_addr address{}; inet_pton(AF_INET6, host.c_str(), &address) == 1) {
    return IN6_IS_ADDR_LOOPBACK(&address);
  }
  return to_lower(host) == "localhost";
}

std::string take_token(const std::filesystem::path& file) {
  std::string token;
  if (char* value = std::getenv(token_variable)) {
    token = trim(value);
    // /proc/PID/environ shows these bytes even after unsetenv.
    std::memset(value, 0, std::strlen(value));
    unsetenv(token_variable);
  }
  if (file.empty() && token.empty()) return token;
  if (!file.empty()) token = trim(read_user_text(file));
  const bool is_sendable = std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; });
  if (is_sendable && token.size() >= min_token_bytes && token.size() <= max_token_bytes) {
    return token;
  }
  throw UsageError(fmt::format(
      "the token in {} must be {} to {} ASCII characters without spaces; `openssl rand -hex 32` "
      "makes one",
      file.empty() ? token_variable : file.string(), min_token_bytes, max_token_bytes));
}

void check_exposure(const std::string& host, const std::string& token) {
  if (is_loopback(host) || !token.empty()) return;
  throw UsageError(
      fmt::format("whoever reaches '{}' could run code here; put a token in {} or --token-file",
                  host, token_variable));
}

void check_access(const Request& request, const std::string& token) {
  token.empty() ? check_is_no_page(request) : check_token(request, token);
}

}  // namespace warpmark::service
