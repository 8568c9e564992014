#include "providers/folder_provider.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "core/support/errors.h"
#include "core/support/files.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

std::string source_extension(Language language) {
  return language == Language::python ? ".py" : ".cu";
}

bool is_answer_to(const fs::path& file, const ModelRequest& request) {
  const std::string extension = to_lower(file.extension().string());
  if (extension != source_extension(request.language) && extension != ".md" && extension != ".txt")
    return false;
  const std::string name = file.filename();
  return parse_integer(name.substr(0, name.find_first_not_of("0123456789"))) == request.number;
}

std::vector<fs::path> answers_in(const fs::path& level_folder, const ModelRequest& request) {
  std::vector<fs::path> files;
  if (!fs::is_directory(level_folder)) return files;
  for (const fs::directory_entry& entry : fs::directory_iterator(level_folder)) {
    if (is_answer_to(entry.path(), request) && !entry.is_directory()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

ModelReply reply_from(const fs::path& file) {
  return {.text = read_user_text(file), .finish_reason = std::string(finish_reasons::stop)};
}

class FolderProvider final : public Provider {
 public:
  explicit FolderProvider(fs::path folder) : folder_(std::move(folder)) {}

  void submit(ModelRequest request, Completion done) override { done(read(request)); }
  void withdraw() override {}

 private:
  ProviderResult read(const ModelRequest& request) const {
    try {
      if (const auto file = find(request)) return reply_from(*file);
      return ModelReply{.text = explain_absence(request),
                        .finish_reason = std::string(finish_reasons::no_file)};
    } catch (const UsageError& error) {
      return ProviderFailure{error.what()};
    } catch (const fs::filesystem_error& error) {
      return ProviderFailure{
          fmt::format("cannot read {}: {}", error.path1().string(), error.code().message())};
    }
  }

  fs::path level_folder(const ModelRequest& request) const {
    return folder_ / fmt::format("level{}", request.level);
  }

  fs::path file_by_id(const ModelRequest& request) const {
    return folder_ / (request.problem_id + source_extension(request.language));
  }

  static std::string kernelbench_name(const ModelRequest& request) {
    return fmt::format("level_{}_problem_{}_sample_{}_kernel.py", request.level, request.number,
                       request.sample);
  }

  std::optional<fs::path> find(const ModelRequest& request) const {
    if (request.level == 0) {
      const fs::path file = file_by_id(request);
      return request.sample == 0 && fs::exists(file) ? std::optional(file) : std::nullopt;
    }
    if (fs::path file = folder_ / kernelbench_name(request);
        request.language == Language::python && fs::exists(file)) {
      return file;
    }
    const std::vector<fs::path> files = answers_in(level_folder(request), request);
    if (std::cmp_less(request.sample, files.size())) return files.at(request.sample);
    return std::nullopt;
  }

  std::string explain_absence(ModelRequest request) const {
    const bool is_python = request.language == Language::python;
    const std::string extension = source_extension(request.language);
    std::string wanted = file_by_id(request);
    if (request.level != 0) {
      wanted = level_folder(request) / fmt::format("{:03}*{}", request.number, extension);
      if (is_python) wanted += " and " + (folder_ / kernelbench_name(request)).string();
    }
    request.language = is_python ? Language::cpp : Language::python;
    if (const auto other = find(request);
        other && other->extension() == source_extension(request.language)) {
      return fmt::format("the problem is in {}, so {} is no answer to it{}: looked for {}",
                         is_python ? "Python" : "C++", other->filename().string(),
                         is_python ? "" : " without --kernelbench", wanted);
    }
    return fmt::format("no answer file for sample {}: looked for {}", request.sample, wanted);
  }

  fs::path folder_;
};

}  // namespace

std::unique_ptr<Provider> make_folder_provider(const fs::path& folder) {
  std::error_code ignored;
  if (!fs::is_directory(folder, ignored)) {
    throw UsageError(
        fmt::format("'{}' is not a folder; dir: needs a folder of answers, such as "
                    "one that holds level1/019.cu",
                    folder.string()));
  }
  return std::make_unique<FolderProvider>(folder);
}

}  // namespace warpmark
