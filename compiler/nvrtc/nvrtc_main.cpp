// warpmark-nvrtc --version | NVRTC_OPTION...
//
// Compiles the device half of the answer in the current folder. It is a program of its own so
// that it can be confined and killed: NVRTC reads any file that an answer includes.

#include <fmt/format.h>
#include <nvrtc.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "compiler/nvrtc/name_expressions.h"
#include "compiler/source/device_half.h"
#include "compiler/toolchain/artifacts.h"
#include "compiler/toolchain/manifest.h"
#include "compiler/toolchain/ptxas_report.h"
#include "core/support/files.h"

namespace warpmark {
namespace {

constexpr std::string_view syntax_only = "--fdevice-syntax-only";

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) throw std::runtime_error(nvrtcGetErrorString(result));
}

class Program {
 public:
  explicit Program(const std::string& source) {
    check(nvrtcCreateProgram(&program_, source.c_str(), artifact::source, 0, nullptr, nullptr));
  }
  ~Program() { nvrtcDestroyProgram(&program_); }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  nvrtcProgram get() const { return program_; }

  template <class GetSize, class Get>
  std::string bytes(GetSize get_size, Get get) const {
    std::size_t size_bytes = 0;
    check(get_size(program_, &size_bytes));
    std::string content(size_bytes, '\0');
    check(get(program_, content.data()));
    return content;
  }

 private:
  nvrtcProgram program_ = nullptr;
};

std::string without_terminator(const std::string& text) { return text.substr(0, text.find('\0')); }

// Calls that our runtime layer implements have been renamed, so any that are left are missing.
std::vector<std::string> missing_cuda_calls(const std::vector<ElfSymbol>& symbols) {
  std::vector<std::string> missing;
  for (const auto& [name, is_defined] : symbols) {
    const std::size_t prefix = name.starts_with("cuda") ? 4 : 2;
    if (!is_defined && name.starts_with("cu") &&
        std::isupper(static_cast<unsigned char>(name[prefix])) != 0) {
      missing.push_back(name);
    }
  }
  return missing;
}

int compile(const std::vector<const char*>& options) {
  const std::string answer = read_file(artifact::source);
  const Outline outline(answer);
  // Without a host library there are no instantiations, but errors in kernels are still found.
  std::vector<ElfSymbol> symbols;
  if (std::filesystem::exists(artifact::host_library)) {
    symbols = read_elf_symbols(read_file(artifact::host_library));
  }
  const auto expressions = name_expressions(symbols, overloaded_kernels(outline));
  Words template_arguments;
  for (const auto& [tag, expression] : expressions) {
    const Tokens tokens = lex(expression).code;
    template_arguments.merge(outline.words(tokens, 0, tokens.size()));
  }

  const auto build = [&](const Program& unbuilt, const std::vector<const char*>& flags) {
    for (const auto& [tag, expression] : expressions) {
      check(nvrtcAddNameExpression(unbuilt.get(), expression.c_str()));
    }
    const nvrtcResult outcome =
        nvrtcCompileProgram(unbuilt.get(), static_cast<int>(flags.size()), flags.data());
    return std::pair(outcome,
                     without_terminator(unbuilt.bytes(nvrtcGetProgramLogSize, nvrtcGetProgramLog)));
  };
  const std::string source =
      device_half(outline, template_arguments,
                  std::filesystem::exists(artifact::macros) ? read_file(artifact::macros) : "");
  const Program program(source);
  auto [result, log] = build(program, options);
  if (result == NVRTC_ERROR_COMPILATION && log.find("ptxas info") != std::string::npos) {
    // NVRTC puts ptxas's verbose report in the log in place of its errors.
    std::vector<const char*> quiet = options;
    std::erase(quiet, std::string_view("--ptxas-options=--verbose"));
    log = build(Program(source), quiet).second;
  }
  if (result != NVRTC_SUCCESS) fmt::print("{}", log);
  if (result == NVRTC_ERROR_COMPILATION) return 1;
  check(result);
  if (std::ranges::count(options, syntax_only) > 0) return 0;

  const std::string ptx = without_terminator(program.bytes(nvrtcGetPTXSize, nvrtcGetPTX));
  Manifest manifest{.missing_cuda_calls = missing_cuda_calls(symbols),
                    .kernels = read_ptxas_report(log, ptx)};
  for (const auto& [tag, expression] : expressions) {
    const char* lowered = nullptr;
    check(nvrtcGetLoweredName(program.get(), expression.c_str(), &lowered));
    manifest.device_names[tag] = lowered;
  }
  write_file(artifact::cubin, program.bytes(nvrtcGetCUBINSize, nvrtcGetCUBIN));
  write_file(artifact::ptx, ptx);
  write_manifest(".", manifest);
  return 0;
}

}  // namespace
}  // namespace warpmark

int main(int argc, char** argv) {
  try {
    std::vector<const char*> options(argv + 1, argv + argc);
    int major = 0;
    int minor = 0;
    warpmark::check(nvrtcVersion(&major, &minor));
    if (options.size() == 1 && options[0] == std::string_view("--version")) {
      fmt::print("{}.{}\n", major, minor);
      return 0;
    }
    // From 12.9 NVRTC keeps a cache of its own, and starts the GPU driver to use it.
    if (std::pair(major, minor) >= std::pair(12, 9)) options.push_back("--no-cache");
    // Older ones may not know it.
    if (major < 13) std::erase(options, warpmark::syntax_only);
    return warpmark::compile(options);
  } catch (const std::exception& error) {
    fmt::print("error: {}\n", error.what());
    return 2;
  }
}
