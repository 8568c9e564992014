#include "tests/conformance/corpus.h"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <tuple>

#include "core/support/files.h"
#include "core/support/text.h"

namespace warpmark::conformance {
namespace {

constexpr std::string_view code_separator = " : ";

// A line that starts with `T=a,b` stands for itself with each value in place of `$T`, and
// `[[a,b]]` for each of its values in that one place.
void expand(const std::string& line, std::vector<std::string>& lines) {
  if (line.size() > 2 && line[1] == '=') {
    const auto end = line.find(' ');
    for (const std::string& value : split(line.substr(2, end - 2), ',')) {
      expand(replace_all(line.substr(end + 1), std::string{'$', line[0]}, value), lines);
    }
  } else if (const auto open = line.find("[["); open != std::string::npos) {
    const auto close = line.find("]]", open);
    for (const std::string& value : split(line.substr(open + 2, close - open - 2), ',')) {
      expand(line.substr(0, open) + value + line.substr(close + 2), lines);
    }
  } else {
    lines.push_back(line);
  }
}

Case parse_case(const std::string& line, int thread_count) {
  const auto separator = line.find(code_separator);
  if (separator == std::string::npos) throw std::invalid_argument("not a case: " + line);
  Case parsed{.code = line.substr(separator + code_separator.size()), .thread_count = thread_count};
  std::vector<OperandKind>* kinds = &parsed.results;
  for (const std::string& word : split(line.substr(0, separator), ' ')) {
    const auto equals = word.find('=');
    if (word == "<-") {
      kinds = &parsed.operands;
    } else if (equals == std::string::npos) {
      kinds->push_back(OperandKind::parse(word));
    } else {
      Bound& bound = parsed.bound ? *parsed.bound : parsed.bound.emplace();
      (word.starts_with("ulps=") ? bound.ulps : bound.absolute_error) =
          std::stod(word.substr(equals + 1));
    }
  }
  return parsed;
}

}  // namespace

Bytes Case::input() const {
  // Most cases share their operands with many others.
  static std::map<std::tuple<std::string, std::string, int, int, int>, Bytes> drawn;
  int count = 0;
  for (const OperandKind& kind : operands) count += kind.count;
  Bytes bytes;
  int position = 0;
  for (const OperandKind& kind : operands) {
    for (int i = 0; i < kind.count; ++i, ++position) {
      Bytes& values = drawn[{kind.type, kind.spread, position, count, thread_count}];
      if (values.empty()) values = draw_operand(kind, position, count, thread_count);
      bytes.insert(bytes.end(), values.begin(), values.end());
    }
  }
  return bytes;
}

std::size_t Case::output_bytes() const {
  std::size_t bytes = 0;
  for (const OperandKind& kind : results) bytes += kind.size_bytes() * kind.count * thread_count;
  return bytes;
}

std::vector<std::string> family_names(const std::filesystem::path& cases_folder) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(cases_folder)) {
    if (entry.path().extension() == ".txt") names.push_back(entry.path().stem().string());
  }
  std::ranges::sort(names);
  return names;
}

Family read_family(const std::filesystem::path& cases_folder, const std::string& name) {
  Family family{.name = name};
  if (const auto prelude = cases_folder / (name + ".cuh"); std::filesystem::exists(prelude)) {
    family.cuda_prelude = read_file(prelude);
  }
  int thread_count = Case{}.thread_count;
  const std::string text = replace_all(read_file(cases_folder / (name + ".txt")), "\n  ", " ");
  for (const std::string& line : split(text, '\n')) {
    if (line.starts_with("threads ")) {
      thread_count = std::stoi(line.substr(line.find(' ')));
    } else if (!line.empty() && !line.starts_with('#')) {
      std::vector<std::string> lines;
      expand(line, lines);
      for (const std::string& one : lines) family.cases.push_back(parse_case(one, thread_count));
    }
  }
  return family;
}

}  // namespace warpmark::conformance
