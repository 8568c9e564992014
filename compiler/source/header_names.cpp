#include "compiler/source/header_names.h"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "core/support/files.h"
#include "core/support/lists.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

// The judge reads these unconfined, so the name must not lead out of the folders.
std::optional<fs::path> find_header(const fs::path& header, const Toolchain& toolchain) {
  if (header.is_absolute() || std::ranges::count(header, "..") > 0) return std::nullopt;
  std::vector<std::string> folders = toolchain.libtorch_include_folders;
  folders.insert(folders.end(),
                 {toolchain.cuda_include_folder, toolchain.cuda_include_folder + "/cccl"});
  for (const std::string& folder : folders) {
    std::error_code error;
    if (fs::is_regular_file(folder / header, error)) return folder / header;
  }
  return std::nullopt;
}

void add_names(const Outline& outline, HeaderNames& names) {
  const Tokens& code = outline.code();
  for (const Tokens& directive : outline.directives()) {
    if (directive[1] == "define") names.declared.emplace(directive[2]);
  }
  for (const Declaration& declaration : outline.declarations()) {
    for (const std::string_view name : declared_names(code, declaration)) {
      names.declared.emplace(name);
    }
  }
  for (const std::string_view word : outline.all_words()) {
    names.mentioned.emplace(word);
    if (outline.opens_namespace(word)) names.declared.emplace(word);
  }
}

}  // namespace

bool has_stand_in(std::string_view header) {
  return std::ranges::count(headers_with_stand_ins, header) > 0;
}

bool is_header_for_nvcc(std::string_view header) {
  return !has_stand_in(header) &&
         (header.ends_with(".cuh") ||
          starts_with_any(header, {"ATen/cuda/", "ATen/native/cuda/", "c10/cuda/", "THC/", "cub/",
                                   "thrust/", "cooperative_groups", "nvfunctional"}));
}

bool uses_curand_on_device(const Outline& outline) {
  return outline.all_words().contains("curand_init") &&
         std::ranges::any_of(outline.directives(), [](const Tokens& directive) {
           return included_header(directive) == "curand_kernel.h";
         });
}

HeaderNames read_header_names(std::string_view header, const Toolchain& toolchain) {
  HeaderNames names{.exists = find_header(header, toolchain).has_value()};
  std::set<std::string> seen{std::string(header)};
  std::vector<std::string> pending(seen.begin(), seen.end());
  while (!pending.empty()) {
    const auto path = find_header(pending.back(), toolchain);
    pending.pop_back();
    if (!path) continue;
    const std::string text = read_file(*path);
    const Outline outline(text);
    add_names(outline, names);
    for (const Tokens& directive : outline.directives()) {
      const std::string next = included_header(directive);
      // Thrust is large, and its names are all qualified.
      if (is_header_for_nvcc(next) && !next.starts_with("thrust/") && seen.insert(next).second) {
        pending.push_back(next);
      }
    }
  }
  return names;
}

}  // namespace warpmark
