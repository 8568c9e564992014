#include "results/text/escaping.h"

#include <map>

#include "core/support/json.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

using Replacements = std::map<char, std::string_view>;

// `backslashed` are the characters that a backslash makes plain.
std::string escape(std::string_view text, const Replacements& replacements,
                   std::string_view backslashed = "") {
  std::string escaped;
  for (const char c : printable(text)) {
    if (const auto found = replacements.find(c); found != replacements.end()) {
      escaped += found->second;
      continue;
    }
    if (backslashed.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c == '\n' || c == '\t' ? ' ' : c;
  }
  return escaped;
}

}  // namespace

std::string escape_html(std::string_view text) {
  return escape(text,
                {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}, {'\'', "&#39;"}});
}

std::string escape_markdown(std::string_view text) {
  // Entities where renderers disagree on what a backslash does.
  const std::string escaped = escape(
      text, {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'|', "&#124;"}}, R"(\`*_[]{}#~$!)");
  // GitHub makes a link of a bare address.
  return replace_all(replace_all(escaped, "://", "&#58;//"), "www.", "www&#46;");
}

std::string escape_latex(std::string_view text) {
  const std::string escaped = escape(text,
                                     {{'\\', R"(\textbackslash{})"},
                                      {'^', R"(\textasciicircum{})"},
                                      {'~', R"(\textasciitilde{})"},
                                      {'`', R"(\textasciigrave{})"},
                                      {'<', R"(\textless{})"},
                                      {'>', R"(\textgreater{})"},
                                      {'|', R"(\textbar{})"},
                                      {'"', "''"}},
                                     "{}$&#_%");
  return replace_all(escaped, "--", "-{}-{}");
}

std::string csv_cell(const Json& value) {
  if (!value.is_string()) return value.is_null() ? "" : dump_json(value);
  const std::string valid = valid_utf8(value.get_ref<const std::string&>());
  std::string text = truncate_text(printable(replace_all(valid, "\r\n", "\n")), 32'000);
  // A spreadsheet takes such a cell for a formula, quoted or not.
  if (trim(text).find_first_of("=+-@") == 0 || text.starts_with('\t')) text.insert(0, "'");
  return '"' + replace_all(text, "\"", "\"\"") + '"';
}

std::string json_for_terminal(const Json& value, int indent) {
  return value.dump(indent, ' ', true, Json::error_handler_t::replace) + '\n';
}

std::string json_for_html(const Json& value) {
  return replace_all(dump_json(value), "<", R"(\u003c)");
}

}  // namespace warpmark
