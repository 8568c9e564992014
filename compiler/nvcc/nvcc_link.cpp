#include "compiler/nvcc/nvcc_link.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "compiler/toolchain/artifacts.h"
#include "core/support/lists.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

constexpr auto npos = std::string_view::npos;

// The assembly names nothing else, since an answer chooses its own symbols.
bool is_plain_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '$';
  });
}

bool is_cuda_call(std::string_view name) {
  for (const std::string_view prefix : {"__cuda", "cuda", "cu", "curand"}) {
    if (name.starts_with(prefix) && name.size() > prefix.size() &&
        std::isupper(static_cast<unsigned char>(name[prefix.size()])) != 0) {
      return is_plain_name(name);
    }
  }
  return false;
}

// What device/runtime/nvcc_calls.cpp adds to the runtime layer.
bool is_call_for_nvcc(std::string_view name) {
  return is_one_of(name,
                   {"__cudaRegisterFunction", "__cudaRegisterVar", "__cudaPushCallConfiguration",
                    "__cudaPopCallConfiguration", "__cudaGetKernel"});
}

// A function that only a CUDA build of LibTorch has. Our stand-ins are all inline.
bool is_in_torch_cuda(std::string_view name) {
  return starts_with_any(name, {"_ZN2at4cuda", "_ZNK2at4cuda", "_ZN3c104cuda", "_ZNK3c104cuda"});
}

// The instructions of our definition of a call; empty if we lack it.
std::string body_of(const std::string& call, const Words& provided_calls) {
  // The runner has loaded the image already. The handle is what registering a kernel looks in.
  if (call == "__cudaRegisterFatBinary") return "leaq .Lsignatures(%rip), %rax; ret";
  if (is_one_of(call, {"__cudaRegisterFatBinaryEnd", "__cudaUnregisterFatBinary"})) return "ret";
  // A kernel's handle is its host function.
  if (call == "__cudaLaunchKernel") return "jmp warpmark_cudaLaunchKernel@PLT";
  if (!is_call_for_nvcc(call) && !provided_calls.contains(call)) return {};
  return fmt::format("jmp warpmark_{}@PLT", call.substr(call.find("cu")));
}

// "name" in ".entry name(".
std::string_view declared_name(std::string_view line) {
  line = trim(line.substr(0, line.find('(')));
  return line.substr(line.find_last_of(" \t") + 1);
}

std::string_view without_linkage(std::string_view line) {
  for (const std::string_view linkage : {".visible ", ".weak "}) {
    if (line.starts_with(linkage)) line.remove_prefix(linkage.size());
  }
  return line;
}

// 16 for ".param .align 16 .b8 name[16]", 8 for ".param .u64 .ptr .align 1 name".
std::int64_t parameter_bytes(std::string_view line) {
  std::int64_t bits = 0;
  for (const std::string& word : split(line, ' ')) {
    if (bits == 0 && word.starts_with('.') && word.size() > 2) {
      bits = parse_integer(word.substr(2)).value_or(0);
    }
  }
  const std::size_t open = line.find('[');
  const std::string_view count =
      open == npos ? "1" : line.substr(open + 1, line.find(']') - open - 1);
  return bits / 8 * parse_integer(count).value_or(0);
}

}  // namespace

std::string kernel_signatures(std::string_view ptx) {
  std::string signatures;
  bool is_in_parameters = false;
  for (const std::string& text : split(ptx, '\n')) {
    const std::string_view line = without_linkage(trim(text));
    if (is_in_parameters && line.starts_with(".param ")) {
      signatures += fmt::format(" {}", parameter_bytes(line));
      continue;
    }
    if (is_in_parameters) signatures += '\n';
    is_in_parameters = line.starts_with(".entry ") && is_plain_name(declared_name(line));
    if (is_in_parameters) signatures += declared_name(line);
  }
  return signatures;
}

std::string with_plain_file_name(std::string_view ptx) {
  const std::string ending = fmt::format("/{}\"", artifact::source);
  std::string edited;
  for (std::string line : split(ptx, '\n')) {
    const std::size_t end = trim(line).starts_with(".file") ? line.find(ending) : npos;
    if (end != npos) line.erase(line.find('"') + 1, end - line.find('"'));
    edited += line + '\n';
  }
  return edited;
}

NvccLink link_to_runtime(const std::vector<ElfSymbol>& symbols, std::string_view ptx,
                         const Words& provided_calls, const Words& answer_words) {
  NvccLink link;
  std::string texts = ".Lsignatures:\n";
  for (const std::string& line : split(kernel_signatures(ptx), '\n')) {
    texts += fmt::format(".ascii \"{}\\n\"\n", line);
  }
  texts += ".byte 0\n";
  link.assembly = ".text\n";
  for (const auto& [name, is_defined] : symbols) {
    if (is_defined) continue;
    if (is_in_torch_cuda(name)) {
      const std::string function = demangle(name);
      link.missing_calls.push_back(function.substr(0, function.find('(')));
    }
    if (!is_cuda_call(name)) continue;
    std::string body = body_of(name, provided_calls);
    if (body.empty()) {
      if (answer_words.contains(name)) link.missing_calls.push_back(name);
      body = fmt::format("leaq .L{}(%rip), %rdi; jmp warpmark_cudaMissingCall@PLT", name);
      texts += fmt::format(".L{0}: .asciz \"{0}\"\n", name);
    }
    link.assembly +=
        fmt::format(".globl {0}; .hidden {0}; .type {0}, @function\n{0}: {1}\n", name, body);
  }
  link.assembly += ".section .rodata\n" + texts + ".section .note.GNU-stack, \"\", @progbits\n";
  return link;
}

}  // namespace warpmark
