#include "compiler/nvcc/missing_names.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "compiler/source/header_names.h"
#include "compiler/source/headers.h"
#include "core/support/files.h"
#include "core/support/lists.h"

namespace warpmark {
namespace {

// {"at", "native", "WarpReduceSum"}
using Name = std::vector<std::string_view>;

std::string spelled(const Name& name) { return fmt::format("{}", fmt::join(name, "::")); }

bool says_any(const FirstError& error, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return error.says(phrase); });
}

bool is_about_a_name(const FirstError& error) {
  return says_any(
      error, {"is undefined", "has no member", "name followed by", "is not a template",
              "must be a namespace", "undeclared", "no member named", "unknown type",
              "no template named", "no type named", "expected namespace name", "not declared",
              "not been declared", "is not a member of", "does not name a", "is not a namespace"});
}

void add_qualified_names(const Tokens& tokens, std::size_t begin, std::size_t end,
                         std::vector<Name>& names) {
  for (std::size_t i = begin; i < end; ++i) {
    if (!tokens.is_identifier(i)) continue;
    Name& name = names.emplace_back(1, tokens[i]);
    for (; tokens[i + 1] == "::" && tokens.is_identifier(i + 2); i += 2) {
      name.push_back(tokens[i + 2]);
    }
  }
}

// The names on the error's line, and in the macros used there, that it may be about.
std::vector<Name> suspects(const Outline& outline, const FirstError& error) {
  if (!is_about_a_name(error)) return {};
  const auto [begin, end] = tokens_on_line(outline, error.line);
  std::vector<Name> names;
  add_qualified_names(outline.code(), begin, end, names);
  const Words words = outline.words(outline.code(), begin, end);
  for (const Tokens& directive : outline.directives()) {
    if (directive[1] == "define" && words.contains(directive[2])) {
      add_qualified_names(directive, macro_body_start(directive), directive.size(), names);
    }
  }
  // NVRTC and g++ quote the scope first, and no compiler quotes a namespace that it lacks.
  const std::size_t scope_end = error.says("has no member") ? error.text.find("has no member") : 0;
  const std::vector<std::string> quoted = error.quotations(scope_end);
  const std::string missing = quoted.empty() ? "::" : quoted.front();
  std::erase_if(names, [&](const Name& name) {
    if (missing == "::") return name.size() == 1;
    return std::ranges::count(name, missing) == 0 && !spelled(name).starts_with(missing + "::");
  });
  return names;
}

std::string stand_in_text(const Toolchain& toolchain, std::initializer_list<const char*> files) {
  std::string text;
  for (const char* file : files) {
    text += read_file(toolchain.own_include_folder + "/warpmark/answer/" + file);
  }
  return text;
}

bool is_in(const Words& words, const Name& name) {
  return std::ranges::all_of(name, [&](std::string_view part) { return words.contains(part); });
}

bool is_used_as_namespace(const Outline& outline, std::initializer_list<std::string_view> names) {
  const Tokens& code = outline.code();
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i] == "using" && code[i + 1] == "namespace" && is_one_of(code[i + 2], names)) {
      return true;
    }
  }
  return false;
}

// The name, if it is in a header that the answer includes and that this half does not read.
std::optional<NvccNeed> find_in_headers(const Outline& outline, const Name& name, bool is_on_host,
                                        bool is_member, const Toolchain& toolchain) {
  // CUB's umbrella header takes a while to read, and has nothing outside its namespace.
  const bool may_be_cub = name[0] == "cub" || is_used_as_namespace(outline, {"cub"});
  // These headers' names are in namespaces, unless they are macros or atomics.
  const bool may_be_theirs = name.size() > 1 || is_member || name[0].size() > 4 ||
                             is_used_as_namespace(outline, {"at", "c10", "torch", "cub"});
  for (const Tokens& directive : outline.directives()) {
    const std::string header = included_header(directive);
    const bool is_replaced = has_stand_in(header) && is_on_host;
    const bool is_read = !is_on_host && is_device_header(header) && header != "cub/cub.cuh";
    if (!may_be_theirs || (!is_replaced && (!is_header_for_nvcc(header) || is_read)) ||
        header.starts_with("thrust/") || (header.starts_with("cub/") && !may_be_cub)) {
      continue;
    }
    const HeaderNames names = read_header_names(header, toolchain);
    const auto is_there = [&](std::string_view part) {
      return (is_member ? names.mentioned : names.declared).contains(part);
    };
    // Only the last may be a class's member.
    const bool is_scope_there = name.size() > 2 && is_there(name[name.size() - 2]) &&
                                std::isupper(static_cast<unsigned char>(name.rbegin()[1][0])) != 0;
    if (is_there(name.back()) || is_scope_there) {
      return NvccNeed{fmt::format("{} of {}", spelled(name), header), !is_replaced};
    }
  }
  return std::nullopt;
}

// The declarations at namespace scope, before the error, that introduce the name.
std::vector<Declaration> declarations_of(std::string_view name, const Outline& outline,
                                         const FirstError& error) {
  const std::size_t use = tokens_on_line(outline, error.line).first;
  std::vector<Declaration> found;
  for (const Declaration& declaration : outline.declarations()) {
    if (declaration.end > use) break;
    if (std::ranges::count(declared_names(outline.code(), declaration), name) > 0) {
      found.push_back(declaration);
    }
  }
  return found;
}

// Whether an earlier macro at namespace scope may have declared it, perhaps by pasting.
bool may_be_made_by_macro(std::string_view name, const Outline& outline, const FirstError& error) {
  const Tokens& code = outline.code();
  const std::size_t use = tokens_on_line(outline, error.line).first;
  for (const Declaration& declaration : outline.declarations()) {
    const bool is_macro = std::ranges::any_of(outline.directives(), [&](const Tokens& directive) {
      return directive[1] == "define" && directive[2] == code[declaration.begin];
    });
    if (declaration.end > use || !is_macro || code[declaration.begin + 1] != "(") continue;
    for (std::size_t i = declaration.begin + 2; i < code.partner(declaration.begin + 1); ++i) {
      if (code.is_identifier(i) && (name.starts_with(code[i]) || name.ends_with(code[i]))) {
        return true;
      }
    }
  }
  return false;
}

// What kernels cannot use under nvcc either, as PyTorch calls it.
bool is_only_for_the_host(const Name& name, const Toolchain& toolchain) {
  const auto is_listed = [](std::string_view part) {
    return is_one_of(
        part, {"vector",     "string",        "map",          "unordered_map", "set",
               "list",       "deque",         "queue",        "stack",         "priority_queue",
               "cout",       "cerr",          "endl",         "function",      "unique_ptr",
               "shared_ptr", "make_unique",   "make_shared",  "runtime_error", "invalid_argument",
               "sort",       "stable_sort",   "partial_sort", "nth_element",   "fill",
               "fill_n",     "copy",          "accumulate",   "transform",     "reverse",
               "rand",       "mt19937",       "atomic",       "mutex",         "to_string",
               "Tensor",     "TensorOptions", "IntArrayRef",  "Scalar",        "nn",
               "indexing",   "Device"});
  };
  const auto operators =
      std::filesystem::path(toolchain.libtorch_include_folders.at(0)) / "ATen/ops";
  std::error_code error;
  const bool is_operator = name[0] != "std" && name[0] != "c10" && name.back() != "complex" &&
                           exists(operators / fmt::format("{}.h", name.back()), error);
  return is_operator || std::ranges::any_of(name, is_listed) ||
         (name[0].starts_with("TORCH_") && !name[0].starts_with("TORCH_VERSION")) ||
         name[0].starts_with("AT_");
}

// Asking takes a third of a second, which a forgotten variable is not worth.
bool may_be_from_a_host_header(const Name& name, const Outline& outline) {
  if (name.size() > 1) return is_one_of(name[0], {"std", "at", "c10", "torch"});
  const std::string_view word = name[0];
  const bool is_macro = word.find('_') != std::string_view::npos &&
                        std::ranges::none_of(word, [](unsigned char c) { return std::islower(c); });
  return is_macro || (word.ends_with("_t") && word != "scalar_t") || word.starts_with("u_") ||
         is_one_of(word, {"isinff", "isnanf", "finite", "finitef", "fpclassify", "isnormal"}) ||
         is_used_as_namespace(outline, {"std", "at", "c10", "torch"});
}

bool compiles_with_its_headers(const FailedBuild& build, const std::string& question) {
  // torch/extension.h brings it, and the precompiled header does not.
  std::string text = "#include <torch/version.h>\n";
  for (const Tokens& directive : build.outline.directives()) {
    const std::string header = included_header(directive);
    if (!header.empty() && !is_dropped_on_host(header)) {
      text += fmt::format("#if __has_include(<{0}>)\n#include <{0}>\n#endif\n", header);
    }
  }
  for (const std::string_view name : {"std", "at", "c10", "torch"}) {
    if (is_used_as_namespace(build.outline, {name})) {
      text += fmt::format("using namespace {};\n", name);
    }
  }
  return build.compiles_on_host(text + question);
}

bool exists_on_host(const FailedBuild& build, const Name& name) {
  return compiles_with_its_headers(
      build, fmt::format("#ifndef {}\nnamespace warpmark_question {{ using ::{}; }}\n#endif\n",
                         name[0], spelled(name)));
}

// `class "std::numeric_limits<float>" has no member "digits"`
std::optional<NvccNeed> explain_missing_member(const FailedBuild& build, const FirstError& error) {
  const std::vector<std::string> quoted = error.quotations();
  if (quoted.size() != 2 || !is_one_of(lex(quoted[0]).code[0], {"std", "c10", "at"}) ||
      !compiles_with_its_headers(
          build,
          fmt::format("struct WarpmarkQuestion : {0} {{ using Base = {0}; using Base::{1}; }};",
                      quoted[0], quoted[1]))) {
    return std::nullopt;
  }
  return NvccNeed{fmt::format("{}::{} in device code", quoted[0], quoted[1])};
}

// What CUDA's headers give host code only under nvcc, beyond nvcc_only.h.
bool is_host_math_of_nvcc(std::string_view word) {
  const auto is_listed = [](std::string_view name) {
    return is_one_of(
        name, {"rcbrt", "sinpi", "cospi", "sincospi", "erfinv", "erfcinv", "erfcx", "normcdf",
               "normcdfinv", "umin", "umax", "llmin", "llmax", "ullmin", "ullmax"});
  };
  return is_listed(word) || (word.ends_with('f') && is_listed(word.substr(0, word.size() - 1)));
}

}  // namespace

std::optional<NvccNeed> explain_missing_host_name(const FailedBuild& build, const Outline& edited,
                                                  const FirstError& error,
                                                  const Toolchain& toolchain) {
  const std::string text = stand_in_text(toolchain, {"torch_cuda.h"});
  const Outline stand_in(text);
  const bool is_member = error.says("member") && error.says("::CUDA");
  for (const Name& name : suspects(build.outline, error)) {
    if (name.size() == 1 &&
        (is_host_math_of_nvcc(name[0]) || name[0].starts_with("TORCH_VERSION"))) {
      return NvccNeed{spelled(name) + " in host code"};
    }
    if (!declarations_of(name[0], build.outline, error).empty() &&
        declarations_of(name[0], edited, error).empty()) {
      return NvccNeed{spelled(name) + ", which the splitter took for device code"};
    }
    if (!is_member && is_in(stand_in.all_words(), name)) continue;
    if (auto need = find_in_headers(build.outline, name, true, is_member, toolchain)) return need;
  }
  return std::nullopt;
}

std::optional<NvccNeed> explain_missing_device_name(const FailedBuild& build,
                                                    const FirstError& error,
                                                    const Toolchain& toolchain) {
  const Outline& outline = build.outline;
  if (error.says("class \"") && error.says("has no member")) {
    return explain_missing_member(build, error);
  }
  const std::string text = stand_in_text(toolchain, {"device_std.cuh", "device_torch.cuh"});
  const Outline stand_in(text);
  for (const Name& name : suspects(outline, error)) {
    // Such an error names nothing, and is not about these.
    if (error.says("name followed by") && is_in(stand_in.all_words(), name)) continue;
    const std::vector<Declaration> own = declarations_of(name.back(), outline, error);
    for (const Declaration& declaration : own) {
      // Kernels cannot call the host's functions or read its variables under nvcc either.
      const Words head = outline.head_words(outline.code(), declaration);
      const bool is_constant = head.contains("const") && !declaration.parameters;
      if (!error.says("name followed by") && name.size() == 1 &&
          !outline.opens_namespace(name[0]) && (is_constant || head.contains("constexpr")) &&
          build.host_log.empty() && !head.contains("Tensor") && !head.contains("vector")) {
        return NvccNeed{spelled(name) + ", which the splitter took for host code"};
      }
    }
    if (!own.empty()) continue;
    if (may_be_made_by_macro(name[0], outline, error)) {
      return NvccNeed{spelled(name) + ", which a macro declares"};
    }
    if (is_only_for_the_host(name, toolchain)) continue;
    if (auto need = find_in_headers(outline, name, false, false, toolchain)) return need;
    if (may_be_from_a_host_header(name, outline) && exists_on_host(build, name)) {
      return NvccNeed{spelled(name) + " in device code"};
    }
  }
  return std::nullopt;
}

}  // namespace warpmark
