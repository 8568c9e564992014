#pragma once

#include <filesystem>

#include "core/support/enum_names.h"

namespace warpmark {

// Of a problem, and so of its answers. Python is KernelBench's format.
enum class Language { cpp, python };

template <>
struct EnumNames<Language> {
  static constexpr std::string_view noun = "language";
  static constexpr std::array names{"cpp", "python"};
};

inline Language language_of(const std::filesystem::path& problem_path) {
  return problem_path.extension() == ".py" ? Language::python : Language::cpp;
}

}  // namespace warpmark
