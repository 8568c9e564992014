#include "sandbox/sent_problem.h"

#include <fmt/format.h>

#include <cctype>

#include "core/problem/id_range.h"
#include "core/support/errors.h"
#include "core/support/source_limit.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

constexpr std::size_t max_name_bytes = 128;
// No file can be below a device, so this marks a path that nothing opens.
constexpr const char* no_folder = "/dev/null/sent";

std::string harmless(const std::string& name) {
  std::string text = name.substr(0, max_name_bytes);
  for (char& letter : text) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '-') letter = '_';
  }
  return text.empty() ? "problem" : text;
}

}  // namespace

ProblemFile sent_problem(const std::string& source, Language language, const std::string& id,
                         const std::string& file_name) {
  if (trim(source).empty()) throw UsageError("the problem's source is empty");
  if (source.size() > max_source_bytes) throw UsageError(over_source_limit("problem"));
  const std::string stem =
      harmless(file_name.empty() ? id : std::filesystem::path(file_name).stem().string());
  ProblemFile problem{.id = id.empty() ? stem : harmless(id), .name = stem, .source = source};
  problem.path = fmt::format("{}/{}.{}", no_folder, stem, language == Language::cpp ? "cpp" : "py");
  read_unscored_mark(problem);
  if (const auto range = parse_id_range(id); range && range->first == range->last) {
    problem.level = static_cast<int>(range->level);
    problem.number = static_cast<int>(range->first);
    problem.id = fmt::format("{}/{}", problem.level, problem.number);
    if (!file_name.empty()) problem.name = stem.substr(stem.find('_') + 1);
  }
  return problem;
}

bool is_sent(const ProblemFile& problem) { return problem.path.parent_path() == no_folder; }

}  // namespace warpmark
