#pragma once

// What can be read from KernelBench's folders and Python files without running Python.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace warpmark {

// 3 for a folder named level3.
std::optional<int> level_of_folder(const std::filesystem::path& folder);

// The folder that holds level<L>/<N>_<name>.py: `folder` itself, or its KernelBench/.
std::optional<std::filesystem::path> find_python_levels(const std::filesystem::path& folder);

// Whether a line starts with `class NAME` or `def NAME`, or assigns to NAME.
bool defines_python_name(std::string_view source, std::string_view name);

// The first sentence of the docstring of `Model`, or else of its constructor or of the file.
std::string python_description(std::string_view source);

}  // namespace warpmark
