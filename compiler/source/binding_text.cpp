#include "compiler/source/binding_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/support/lists.h"

namespace warpmark {
namespace {

// Py_None, PyObject, PyLong_FromLong, THPVariable_Wrap.
bool is_from_c_api(std::string_view word) {
  if (word == "PyObject" || word.starts_with("THPVariable_")) return true;
  return word.starts_with("Py") && word.find('_') != std::string_view::npos &&
         std::islower(static_cast<unsigned char>(word[2])) == 0;
}

bool names_more_of_pybind11(const Tokens& tokens) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens.is_identifier(i)) continue;
    const std::string_view word = tokens[i];
    const std::string_view member = tokens[i + 1] == "::" ? tokens[i + 2] : "";
    if (is_from_c_api(word)) return true;
    if (word.starts_with("PYBIND11_") && word != "PYBIND11_MODULE") return true;
    if (word == "torch" && is_one_of(member, {"python", "wrap_pybind_function_no_gil"}))
      return true;
    if (!is_one_of(word, {"py", "pybind11"})) continue;
    if (tokens[i - 2] == "using" && tokens[i - 1] == "namespace") return true;
    // Under any other name, its uses would go unseen.
    if (tokens[i - 3] == "namespace" && tokens[i - 2] != "py" && tokens[i - 1] == "=") return true;
    const bool is_provided = is_one_of(member, {"", "arg", "none", "module", "module_"}) &&
                             (member.empty() || tokens[i + 3] != "::");
    if (!is_provided) return true;
  }
  return false;
}

}  // namespace

std::string bindings_for(const std::vector<std::string>& functions) {
  std::string text = "PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {\n";
  for (const std::string& function : functions) {
    text += fmt::format("m.def(\"{0}\", torch::wrap_pybind_function({0}), \"{0}\");\n", function);
  }
  return text + "}\n";
}

bool needs_pybind11(const Outline& outline) {
  return names_more_of_pybind11(outline.code()) ||
         std::ranges::any_of(outline.directives(), names_more_of_pybind11);
}

bool asks_for_pybind11(std::string_view compiler_output) {
  // WARPMARK_NEEDS_PYBIND11 in binding_table.h.
  return compiler_output.find("this binding needs the whole of pybind11") != std::string_view::npos;
}

}  // namespace warpmark
