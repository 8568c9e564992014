#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace warpmark {

// One call of PyTorch's load_inline, as a Python answer made it. All of it is untrusted.
struct Extension {
  std::string name;
  // The two lists of sources, each joined by line ends.
  std::string cpp_source;
  std::string cuda_source;
  // What to bind. Without any, the sources have a PYBIND11_MODULE block or register operators.
  std::vector<std::string> functions;
  bool has_function_list = false;
  std::vector<std::string> cpp_flags;
  std::vector<std::string> cuda_flags;
  std::vector<std::string> link_flags;
  bool has_implicit_headers = true;
  bool is_python_module = true;
};

// Of all its texts together.
std::size_t size_bytes_of(const Extension& extension);

void to_json(nlohmann::json& json, const Extension& extension);
void from_json(const nlohmann::json& json, Extension& extension);

}  // namespace warpmark
