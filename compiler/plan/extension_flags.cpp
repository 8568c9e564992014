#include "compiler/plan/extension_flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>

#include "compiler/source/declaration.h"
#include "compiler/source/tokens.h"
#include "core/support/lists.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

// Why the flag is refused, if it is.
using Refusal = std::optional<std::string>;

// PyTorch joins the flags with spaces and hands them to a shell.
std::vector<std::string> shell_words(const std::vector<std::string>& flags) {
  std::vector<std::string> words(1);
  for (const std::string& flag : flags) {
    char quote = 0;
    for (std::size_t i = 0; i < flag.size(); ++i) {
      const char c = flag[i];
      if (c == '\\' && quote != '\'' && i + 1 < flag.size()) {
        words.back() += flag[++i];
      } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
        quote = quote == 0 ? c : '\0';
      } else if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
        words.emplace_back();
      } else {
        words.back() += c;
      }
    }
    words.emplace_back();
  }
  std::erase(words, "");
  return words;
}

struct Option {
  // As it was written.
  std::string text;
  // Without its dashes.
  std::string name;
  std::string value;
};

bool takes_next_word(std::string_view name) {
  return is_one_of(name, {"D", "U", "define-macro", "undefine-macro", "std", "fmad", "ftz",
                          "prec-div", "prec-sqrt", "maxrregcount", "Xcompiler", "compiler-options",
                          "Xptxas", "ptxas-options", "Xlinker", "linker-options", "Xcudafe"});
}

std::vector<Option> read_options(const std::vector<std::string>& flags) {
  const std::vector<std::string> words = shell_words(flags);
  std::vector<Option> options;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word.size() < 2 || word[0] != '-') continue;
    const std::string body = word.substr(word[1] == '-' ? 2 : 1);
    const bool is_joined = word[1] == 'D' || word[1] == 'U';
    const std::size_t name_end = is_joined ? 1 : std::min(body.find('='), body.size());
    Option option{.text = word, .name = body.substr(0, name_end)};
    if (name_end < body.size()) {
      option.value = body.substr(is_joined ? name_end : name_end + 1);
    } else if (takes_next_word(option.name) && i + 1 < words.size()) {
      option.value = words[++i];
      option.text += " " + option.value;
    }
    options.push_back(option);
  }
  return options;
}

bool defines(const Option& option) { return is_one_of(option.name, {"D", "define-macro"}); }
bool undefines(const Option& option) { return is_one_of(option.name, {"U", "undefine-macro"}); }

Refusal add_macro(const Option& option, std::string& macros) {
  const std::size_t equals = option.value.find('=');
  const std::string name = option.value.substr(0, equals);
  const std::string body = equals == std::string::npos ? "1" : option.value.substr(equals + 1);
  if (!lex(name).code.is_identifier(0) || option.value.find_first_of("\r\n") != std::string::npos ||
      option.value.ends_with('\\')) {
    return "is not a macro";
  }
  macros += defines(option) ? fmt::format("#define {} {}\n", name, body)
                            : fmt::format("#undef {}\n", name);
  // The precompiled header has read it already, and it is made to be read again.
  if (name == "NDEBUG") macros += "#ifndef __CUDACC_RTC__\n#include <cassert>\n#endif\n";
  return std::nullopt;
}

// The last one counts.
Refusal check_standard(const Option& option, const std::vector<Option>& options) {
  const auto last = std::ranges::find(options.rbegin(), options.rend(), "std", &Option::name);
  const std::string version = option.value.substr(option.value.rfind('+') + 1);
  if (&*last == &option && is_one_of(version, {"98", "03", "0x", "11", "1y", "14"})) {
    return "is too old: PyTorch's headers need C++17";
  }
  return std::nullopt;
}

// g++ reads some others as flags of its own: -use_fast_math is -u, and -lineinfo is -l.
bool is_only_for_nvcc(const Option& option) {
  return is_one_of(option.text, {"--use_fast_math", "--restrict", "--extended-lambda"}) ||
         option.text.starts_with("--expt-") ||
         is_one_of(option.name,
                   {"arch", "gencode", "gpu-architecture", "generate-code", "fmad", "ftz",
                    "prec-div", "prec-sqrt", "maxrregcount", "Xcompiler", "compiler-options",
                    "Xptxas", "ptxas-options", "generate-line-info"});
}

bool is_only_for_the_host(const Option& option) {
  return option.name.starts_with("mavx") ||
         is_one_of(option.name, {"ffast-math", "fast-math", "fopenmp", "fPIC", "funroll-loops",
                                 "march", "mtune", "mfma", "Ofast", "Wall", "Wextra"});
}

Refusal read_host_option(const Option& option, const std::vector<Option>& options,
                         std::string& macros) {
  if (is_only_for_nvcc(option)) return "is nvcc's, and belongs in extra_cuda_cflags";
  if (defines(option) || undefines(option)) return add_macro(option, macros);
  return option.name == "std" ? check_standard(option, options) : std::nullopt;
}

class CudaOptions {
 public:
  Refusal read(const Option& option, const std::vector<Option>& options, std::string& macros) {
    if (is_only_for_the_host(option)) return "is unknown to nvcc; a flag of g++ needs -Xcompiler";
    if (option.name == "std") return check_standard(option, options);
    if (defines(option) || undefines(option)) {
      const auto known = switches_.find(option.value.substr(0, option.value.find('=')));
      if (known != switches_.end()) known->second = defines(option);
      return add_macro(option, macros);
    }
    if (is_one_of(option.name, {"use_fast_math", "restrict", "extra-device-vectorization"})) {
      values_[option.name] = "";
    } else if (is_one_of(option.name, {"fmad", "ftz", "prec-div", "prec-sqrt"})) {
      const std::string value = to_lower(option.value);
      if (!is_one_of(value, {"true", "false", "1", "0"})) return "needs true or false";
      values_[option.name] = is_one_of(value, {"true", "1"}) ? "=true" : "=false";
    } else if (option.name == "maxrregcount") {
      const auto count = parse_integer(option.value);
      if (!count || *count < 0) return "needs a number of registers";
      // ptxas moves a count into its range, and takes 0 for no limit.
      values_[option.name] =
          fmt::format("={}", *count == 0 ? 255 : std::clamp<std::int64_t>(*count, 16, 255));
    }
    return std::nullopt;
  }

  std::vector<std::string> spelled() const {
    std::vector<std::string> options;
    for (const auto& [name, is_defined] : switches_) {
      if (is_defined) options.push_back("--define-macro=" + name);
    }
    for (const auto& [name, value] : values_) options.push_back(fmt::format("--{}{}", name, value));
    return options;
  }

 private:
  // Macros that CUDA's headers read, and whether PyTorch defines them.
  std::map<std::string, bool> switches_{{"__CUDA_NO_HALF_OPERATORS__", true},
                                        {"__CUDA_NO_HALF_CONVERSIONS__", true},
                                        {"__CUDA_NO_HALF2_OPERATORS__", true},
                                        {"__CUDA_NO_BFLOAT16_CONVERSIONS__", true},
                                        {"__CUDA_NO_BFLOAT16_OPERATORS__", false},
                                        {"__CUDA_NO_BFLOAT162_OPERATORS__", false},
                                        {"NDEBUG", false}};
  // Backwards, so that use_fast_math comes before the parts of it that override it.
  std::map<std::string, std::string, std::greater<>> values_;
};

}  // namespace

std::variant<ExtensionFlags, Verdict> read_flags(const Extension& extension) {
  std::optional<Verdict> refused;
  const auto read_each = [&](std::string_view argument, const std::vector<std::string>& flags,
                             const auto& read) {
    const std::vector<Option> options = read_options(flags);
    for (const Option& option : options) {
      const Refusal refusal = read(option, options);
      if (!refusal || refused) continue;
      refused = Verdict{Status::compile_error,
                        fmt::format("{}: error: '{}' {}", argument,
                                    printable(truncate_text(option.text, 100)), *refusal)};
    }
  };

  ExtensionFlags flags;
  std::string unused_macros;
  CudaOptions cuda;
  read_each("extra_cflags", extension.cpp_flags, [&](const auto& option, const auto& options) {
    return read_host_option(option, options, flags.cpp_macros);
  });
  read_each("extra_ldflags", extension.link_flags, [&](const auto& option, const auto& options) {
    return option.name == "std" ? std::nullopt : read_host_option(option, options, unused_macros);
  });
  // Without CUDA sources nvcc never sees its flags.
  if (!extension.cuda_source.empty()) {
    read_each("extra_cuda_cflags", extension.cuda_flags,
              [&](const auto& option, const auto& options) {
                return cuda.read(option, options, flags.cuda_macros);
              });
  }
  if (refused) return *refused;
  flags.device_options = cuda.spelled();
  return flags;
}

}  // namespace warpmark
