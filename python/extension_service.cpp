#include "python/extension_service.h"

#include <fmt/format.h>

#include "compiler/toolchain/artifacts.h"
#include "compiler/toolchain/cache.h"
#include "compiler/toolchain/manifest.h"
#include "core/support/files.h"
#include "core/support/hash.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_extensions = 32;
constexpr std::size_t max_extension_bytes = 4 << 20;

void link_artifacts(const fs::path& from, const fs::path& to) {
  for (const char* name : {artifact::source, artifact::host_library, artifact::cubin, artifact::ptx,
                           artifact::manifest}) {
    std::error_code no_links;
    fs::create_hard_link(from / name, to / name, no_links);
    // Not copy_file, which sets a mode, as a confined judge may not.
    if (no_links && fs::exists(from / name)) write_file(to / name, read_file(from / name));
  }
}

}  // namespace

ExtensionService::ExtensionService(const Builder& builder, int compute_capability,
                                   fs::path answer_folder)
    : builder_(builder),
      compute_capability_(compute_capability),
      answer_folder_(std::move(answer_folder)) {}

std::variant<Json, Verdict> ExtensionService::serve(const Extension& extension) {
  const std::string text = dump_json(extension);
  if (text.size() > max_extension_bytes) {
    return Verdict{Status::compile_error, fmt::format("load_inline was given over {} MiB of source",
                                                      max_extension_bytes >> 20)};
  }
  const std::string key = sha256(text);
  if (!replies_.contains(key)) {
    if (replies_.size() == max_extensions) {
      return Verdict{Status::compile_error,
                     fmt::format("the answer builds over {} extensions", max_extensions)};
    }
    auto reply = compile(extension);
    if (reply.index() != 0) return reply;
    replies_[key] = std::get<Json>(reply);
  }
  return std::variant<Json, Verdict>(std::in_place_index<0>, replies_[key]);
}

std::variant<Json, Verdict> ExtensionService::compile(const Extension& extension) {
  const auto compiled = builder_.compile_extension(extension, compute_capability_);
  const auto* failure = std::get_if<Verdict>(&compiled);
  if (nvcc_reason_.empty()) {
    nvcc_reason_ = failure != nullptr ? failure->loading.nvcc_reason
                                      : read_manifest(std::get<fs::path>(compiled)).nvcc_reason;
  }
  if (failure != nullptr && failure->status != Status::compile_error) return *failure;
  Json reply;
  if (failure != nullptr) {
    reply["error"] = failures_.emplace_back(*failure).message;
  } else {
    const auto& entry = std::get<fs::path>(compiled);
    reply["folder"] = Cache(answer_folder_)
                          .find_or_build("extensions", entry.filename(),
                                         [&](const fs::path& folder) {
                                           link_artifacts(entry, folder);
                                           return true;
                                         })
                          .value();
  }
  return std::variant<Json, Verdict>(std::in_place_index<0>, std::move(reply));
}

std::vector<fs::path> ExtensionService::folders() const {
  std::vector<fs::path> folders;
  for (const auto& [key, reply] : replies_) {
    if (reply.contains("folder")) folders.emplace_back(reply["folder"].get<std::string>());
  }
  return folders;
}

}  // namespace warpmark
