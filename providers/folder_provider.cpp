#include "providers/folder_provider.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "core/errors.h"
#include "core/files.h"
#include "core/text.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

bool is_answer_to(const fs::path& file, int number) {
  const std::string extension = to_lower(file.extension().string());
  if (extension != ".cu" && extension != ".md" && extension != ".txt") return false;
  const std::string name = file.filename();
  return parse_integer(name.substr(0, name.find_first_not_of("0123456789"))) == number;
}

std::vector<fs::path> answers_in(const fs::path& level_folder, int number) {
  std::vector<fs::path> files;
  if (!fs::is_directory(level_folder)) return files;
  for (const fs::directory_entry& entry : fs::directory_iterator(level_folder)) {
    if (is_answer_to(entry.path(), number) && !entry.is_directory()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

ModelReply reply_from(const fs::path& file) {
  return {.text = read_user_text(file), .finish_reason = std::string(finish_reasons::stop)};
}

ModelReply reply_without_file(const fs::path& pattern, int sample) {
  return {
      .text = fmt::format("no answer file for sample {}: looked for {}", sample, pattern.string()),
      .finish_reason = std::string(finish_reasons::no_file)};
}

class FolderProvider final : public Provider {
 public:
  explicit FolderProvider(fs::path folder) : folder_(std::move(folder)) {}

  void submit(ModelRequest request, Completion done) override { done(read(request)); }
  void withdraw() override {}

 private:
  ProviderResult read(const ModelRequest& request) const {
    try {
      return request.level == 0 ? read_by_id(request) : read_by_number(request);
    } catch (const UsageError& error) {
      return ProviderFailure{error.what()};
    } catch (const fs::filesystem_error& error) {
      return ProviderFailure{
          fmt::format("cannot read {}: {}", error.path1().string(), error.code().message())};
    }
  }

  ModelReply read_by_id(const ModelRequest& request) const {
    const fs::path file = folder_ / (request.problem_id + ".cu");
    if (request.sample == 0 && fs::exists(file)) return reply_from(file);
    return reply_without_file(file, request.sample);
  }

  ModelReply read_by_number(const ModelRequest& request) const {
    const fs::path level_folder = folder_ / fmt::format("level{}", request.level);
    const std::vector<fs::path> files = answers_in(level_folder, request.number);
    if (std::cmp_less(request.sample, files.size())) return reply_from(files.at(request.sample));
    return reply_without_file(level_folder / fmt::format("{:03}*.cu", request.number),
                              request.sample);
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
