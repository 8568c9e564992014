#include "compiler/plan/extension_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "compiler/plan/extension_flags.h"
#include "compiler/plan/extension_rules.h"
#include "compiler/source/binding_text.h"
#include "compiler/source/host_half.h"
#include "core/support/lists.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

bool is_identifier(std::string_view text) {
  const Tokens tokens = lex(text).code;
  return tokens.is_identifier(0) && tokens[0] == text;
}

bool has_conditions(const Outline& outline) {
  return std::ranges::any_of(
      outline.directives(), [](const Tokens& directive) { return directive[1].starts_with("if"); });
}

std::ptrdiff_t count_modules(const Outline& outline, const Extension& extension) {
  return std::ranges::count_if(outline.declarations(), [&](const Declaration& declaration) {
    return is_own_module(outline, declaration, extension);
  });
}

// Through a macro of its own, or by hand.
bool may_hide_a_module(const Outline& outline, const Extension& extension) {
  return outline.all_words().contains("PyInit_" + extension.name) ||
         std::ranges::any_of(outline.directives(), [&](const Tokens& directive) {
           return outline.words(directive, 2, directive.size()).contains("PYBIND11_MODULE");
         });
}

bool includes(const Outline& outline, std::string_view prefix) {
  return std::ranges::any_of(outline.directives(), [&](const Tokens& directive) {
    return included_header(directive).starts_with(prefix);
  });
}

// The compilers would find most of these too, in words that say less.
std::optional<std::string> find_mistake(const Extension& extension, const Outline& cpp,
                                        const Outline& cuda) {
  const auto modules = count_modules(cpp, extension) + count_modules(cuda, extension) +
                       (extension.has_function_list ? 1 : 0);
  if ((modules > 0 || extension.is_python_module) && !is_identifier(extension.name)) {
    return fmt::format("name: error: '{}' is not a C++ identifier", extension.name);
  }
  if (modules > 1 && !has_conditions(cpp) && !has_conditions(cuda)) {
    return extension.has_function_list
               ? "functions: error: the module is defined twice, since load_inline writes a "
                 "PYBIND11_MODULE block for `functions`; drop either your block or `functions`"
               : "error: the module is defined twice; keep one PYBIND11_MODULE block";
  }
  if (modules == 0 && extension.is_python_module && !may_hide_a_module(cpp, extension) &&
      !may_hide_a_module(cuda, extension)) {
    return fmt::format(
        "error: nothing defines the module {}; pass `functions`, or write a "
        "PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) block",
        extension.name);
  }
  if (!extension.has_implicit_headers && extension.has_function_list && !includes(cpp, "torch/")) {
    return "functions: error: with no_implicit_headers, cpp_sources must include "
           "<torch/extension.h>";
  }
  for (const std::string& function : extension.functions) {
    if (!is_identifier(replace_all(function, "::", "_"))) {
      return fmt::format("functions: error: '{}' is not the name of a function", function);
    }
    // A macro may paste the name together.
    const bool has_macros = std::ranges::any_of(
        cpp.directives(), [](const Tokens& directive) { return directive[1] == "define"; });
    if (cuda.all_words().contains(function) && !cpp.all_words().contains(function) && !has_macros) {
      return fmt::format(
          "functions: error: '{}' is not declared in cpp_sources, which are compiled apart from "
          "cuda_sources; add its prototype there",
          function);
    }
  }
  return std::nullopt;
}

// What comes before a function's parameters, with LibTorch's two names for things made one.
std::string spelled_head(const Tokens& code, const Declaration& function) {
  std::string head;
  for (std::size_t i = function.begin; i < *function.parameters; ++i) {
    head.append(code[i] == "at" ? "torch" : code[i]).append(" ");
  }
  return head;
}

// Whether the first that `cuda` says of the function is the same declaration, or its definition.
bool is_repeated_in(const Outline& cuda, const Tokens& cpp, const Declaration& prototype) {
  const std::string_view name = cpp[*prototype.parameters - 1];
  const auto first = std::ranges::find_if(cuda.declarations(), [&](const Declaration& declaration) {
    return cuda.words(declaration).contains(name);
  });
  return first != cuda.declarations().end() && first->parameters &&
         spelled_head(cuda.code(), *first) == spelled_head(cpp, prototype);
}

// True of the usual cpp_sources: prototypes of what cuda_sources define, and nothing else. Being
// first in the unit, they and their bindings still see nothing of cuda_sources.
bool may_share_unit(const Outline& cpp, const Outline& cuda) {
  const Tokens& code = cpp.code();
  for (const Tokens& directive : cpp.directives()) {
    if (directive[1] != "include") return false;
  }
  for (std::size_t i = 0; i < code.size(); ++i) {
    // A default argument may not be given twice.
    if (is_one_of(code[i], {"=", "{", "}", "static", "inline", "template"})) return false;
  }
  const bool has_linkage_block = std::ranges::any_of(
      cuda.declarations(), [&](const auto& each) { return cuda.code()[each.begin - 1] == "{"; });
  return !has_linkage_block && std::ranges::all_of(cpp.declarations(), [&](const auto& prototype) {
    return prototype.parameters && code[prototype.end - 1] == ";" &&
           code.partner(*prototype.parameters) == prototype.end - 2 &&
           is_repeated_in(cuda, code, prototype);
  });
}

// The host half drops these, and only the precompiled header with pybind11 can take them back.
std::string pybind11_includes(const Outline& outline) {
  std::string lines;
  for (const Tokens& directive : outline.directives()) {
    const std::string header = included_header(directive);
    if (header.starts_with("pybind11/")) lines += fmt::format("#include <{}>\n", header);
  }
  return lines.empty() ? lines : "#ifdef PYBIND11_VERSION_MAJOR\n" + lines + "#endif\n";
}

}  // namespace

std::variant<BuildPlan, Verdict> plan_extension(const Extension& extension, int compute_capability,
                                                const Toolchain& toolchain) {
  const Outline cpp(extension.cpp_source);
  const Outline cuda(extension.cuda_source);
  if (const auto mistake = find_mistake(extension, cpp, cuda)) {
    return Verdict{Status::compile_error, printable(truncate_text(*mistake, 600))};
  }
  const auto read = read_flags(extension);
  if (const auto* refusal = std::get_if<Verdict>(&read)) return *refusal;
  const auto& flags = std::get<ExtensionFlags>(read);

  // The two units must agree on what pybind11's types are.
  const bool has_pybind11 = needs_pybind11(cpp) || needs_pybind11(cuda);
  const std::string name_macro =
      is_identifier(extension.name)
          ? fmt::format("#define TORCH_EXTENSION_NAME {}\n", extension.name)
          : "";

  std::string cpp_text =
      name_macro + flags.cpp_macros + pybind11_includes(cpp) +
      numbered_as(cpp_sources_name, checked_cpp_source(cpp, extension, toolchain));
  if (extension.has_function_list) {
    cpp_text += numbered_as("functions", bindings_for(extension.functions));
  }
  const std::string checked_cuda = checked_cuda_source(cuda, extension, toolchain);
  const std::string cuda_text =
      fmt::format("{}{}{}{}#define {} PYBIND11_MODULE\n{}", mixed_min_and_max_refusals(cuda),
                  name_macro, flags.cuda_macros, pybind11_includes(cuda), kept_module_macro,
                  numbered_as(artifact::source, host_half(Outline(checked_cuda))));

  return BuildPlan{
      .cuda_source = extension.cuda_source,
      .cuda_name = cuda_sources_name,
      .macros = name_macro + flags.cuda_macros,
      .host = {cuda_text, has_pybind11 ? Prelude::pybind11 : prelude_for(cuda)},
      .cpp = CppUnit{.source = extension.cpp_source,
                     .unit = {cpp_text, has_pybind11 ? Prelude::pybind11 : prelude_for(cpp)},
                     .may_share_unit = flags.cpp_macros.empty() && may_share_unit(cpp, cuda) &&
                                       prelude_for(cpp) == Prelude::slim},
      .device_options = flags.device_options,
      .compute_capability = compute_capability,
      .has_device_lambdas = std::ranges::any_of(extension.cuda_flags, [](const std::string& flag) {
        return flag.find("extended-lambda") != std::string::npos;
      })};
}

}  // namespace warpmark
