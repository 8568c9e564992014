#include "harness/feedback/redaction.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <vector>

#include "core/support/locations.h"
#include "core/support/text.h"
#include "harness/feedback/excerpts.h"

namespace warpmark {
namespace {

// A shorter seed cannot be told from an index or a size, and is no secret.
constexpr std::size_t min_seed_digits = 6;
// A host address has 14 or 15, and all but one in a million 64-bit seeds have as many or more.
constexpr std::size_t min_masked_digits = 14;
// The bits of a float have 8.
constexpr std::size_t min_masked_hex_digits = 9;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_hex_digit(char letter) { return std::isxdigit(static_cast<unsigned char>(letter)) != 0; }
bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}
bool is_path_letter(char letter) {
  return is_word_letter(letter) || static_cast<unsigned char>(letter) >= 0x80 ||
         std::string_view("/.-+~@%").find(letter) != std::string_view::npos;
}

// Passes each longest run of letters that `belongs` through `rewrite`, with the text before it.
template <class Rewrite>
std::string rewrite_runs(std::string_view text, bool (*belongs)(char), const Rewrite& rewrite) {
  std::string result;
  for (auto at = text.begin(); at != text.end();) {
    const auto start = std::find_if(at, text.end(), belongs);
    result.append(at, start);
    at = std::find_if_not(start, text.end(), belongs);
    if (start != at) result += rewrite(std::string_view(start, at), std::string_view(result));
  }
  return result;
}

// These may have spaces or brackets in them, which end any other path. The longest come first.
std::vector<std::string> local_folders() {
  std::vector<std::string> folders{helper_program("").parent_path().parent_path(),
                                   shared_path("problems").parent_path()};
  for (const char* name : {"WARPMARK_CACHE_DIR", "XDG_CACHE_HOME", "HOME", "TMPDIR"}) {
    if (const char* value = std::getenv(name)) folders.emplace_back(value);
  }
  std::erase_if(folders, [](const std::string& folder) {
    return !folder.starts_with('/') || std::ranges::all_of(folder, is_path_letter);
  });
  std::ranges::sort(folders, std::greater(), &std::string::size);
  return folders;
}

bool names_code(std::string_view name) {
  constexpr std::array endings{".h",  ".hpp", ".cuh", ".inl", ".tcc", ".c",
                               ".cc", ".cpp", ".cu",  ".so",  ".py"};
  return std::ranges::any_of(endings, [&](const char* ending) { return name.ends_with(ending); });
}

std::string without_folders(std::string_view word, std::string_view /*before*/) {
  // A full stop after it belongs to the sentence.
  const std::string_view path = word.substr(0, word.find_last_not_of('.') + 1);
  const auto slashes = std::ranges::count(path, '/');
  const bool is_rooted = path.starts_with('/') || path.starts_with("~/") || path.starts_with("../");
  const bool has_name = std::ranges::any_of(
      path, [](unsigned char letter) { return std::isalpha(letter) != 0 || letter >= 0x80; });
  // `n/32`, `a/b/c` and `torch/extension.h` stay. Three slashes may be a path that lost its start.
  if (!has_name || slashes < (is_rooted ? 1 : 3)) return std::string(word);
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return fmt::format("{}{}", names_code(name) ? name : "<path>", word.substr(path.size()));
}

// What a negative number becomes in 64 unsigned bits, or the ends of the signed range: both tell
// what went wrong.
bool is_overflow(std::string_view digits) {
  return (digits.size() == 20 && digits.starts_with("1844674407")) ||
         (digits.size() == 19 && digits.starts_with("922337203"));
}

std::string without_secret(std::string_view word, std::string_view before,
                           const std::string& seed) {
  const bool is_prefixed = word.starts_with("0x") || word.starts_with("0X");
  const std::string_view digits = word.substr(is_prefixed ? 2 : 0);
  if (!std::ranges::all_of(digits, is_hex_digit)) return std::string(word);
  if (is_prefixed) return std::string(digits.size() >= min_masked_hex_digits ? "<address>" : word);
  if (!std::ranges::all_of(digits, is_digit)) {
    // `%lx` prints an address in 12.
    return std::string(digits.size() >= 12 ? "<number>" : word);
  }
  const bool is_fraction =
      before.size() >= 2 && before.back() == '.' && is_digit(before[before.size() - 2]);
  const bool is_secret = (digits == seed && seed.size() >= min_seed_digits) ||
                         (digits.size() >= min_masked_digits && !is_overflow(digits));
  return std::string(is_secret && !is_fraction ? "<number>" : word);
}

}  // namespace

std::string redact(std::string_view text, std::uint64_t seed) {
  std::string safe(text);
  for (const std::string& folder : local_folders()) safe = replace_all(safe, folder, "/local/");
  safe = printable(valid_utf8(replace_all(safe, "\r\n", "\n")));
  safe = rewrite_runs(safe, is_path_letter, without_folders);
  return rewrite_runs(
      safe, is_word_letter,
      [seed = std::to_string(seed)](std::string_view word, std::string_view before) {
        return without_secret(word, before, seed);
      });
}

std::string_view up_to_numbers(std::string_view text, std::size_t max_numbers) {
  std::size_t numbers = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool goes_on = at > 0 && (is_word_letter(text[at - 1]) || text[at - 1] == '.');
    if (is_digit(text[at]) && !goes_on && ++numbers > max_numbers) {
      return text.substr(0, at > 0 && text[at - 1] == '-' ? at - 1 : at);
    }
  }
  return text;
}

}  // namespace warpmark
