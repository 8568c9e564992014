#include "compiler/source/device_half.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "compiler/source/headers.h"
#include "compiler/source/source_editor.h"
#include "core/support/lists.h"

namespace warpmark {
namespace {

bool has_any(const Words& words, std::initializer_list<std::string_view> wanted) {
  return std::ranges::any_of(wanted, [&](std::string_view word) { return words.contains(word); });
}

bool is_device_code(const Words& words) {
  return has_any(words, {"__global__", "__device__", "__constant__", "__shared__", "__managed__",
                         "C10_HOST_DEVICE", "C10_DEVICE"});
}

bool is_host_function(const Outline& outline, const Declaration& declaration) {
  const Words head = outline.head_words(outline.code(), declaration);
  return declaration.body && !is_device_code(head) && !has_any(head, {"constexpr", "consteval"});
}

// A type, a constant or a constexpr function, which kernels may use without its being marked.
bool may_be_shared(const Outline& outline, const Declaration& declaration) {
  if (is_host_function(outline, declaration)) return false;
  const Words head = outline.head_words(outline.code(), declaration);
  if (has_any(head, {"struct", "class", "union", "enum"})) return true;
  if (declaration.parameters && !declaration.body && !head.contains("constexpr")) return false;
  // A kernel's local name may happen to be that of something which only the host can know.
  const Tokens& code = outline.code();
  for (std::size_t i = declaration.begin; i < declaration.end; ++i) {
    if (code[i] == "pybind11" ||
        (code[i - 1] == "::" &&
         is_one_of(code[i], {"Tensor", "TensorOptions", "nn", "indexing", "vector", "string"}))) {
      return false;
    }
  }
  // The head is empty when a macro expands to the whole declaration.
  return head.empty() || has_any(head, {"const", "constexpr", "consteval", "using", "typedef",
                                        "namespace", "concept"});
}

bool opens_known_namespace(const Outline& outline, const Declaration& declaration) {
  const Tokens& code = outline.code();
  if (code[declaration.begin] != "using" || code[declaration.begin + 1] != "namespace")
    return false;
  const std::string_view name = code[declaration.end - 2];
  return outline.opens_namespace(name) ||
         is_one_of(name, {"std", "at", "c10", "torch", "nvcuda", "wmma", "cooperative_groups", "cg",
                          "cub"});
}

// A class that kernels use may have members, such as a constructor from a tensor, that they don't.
std::vector<Declaration> host_members(const Outline& outline, const Declaration& declaration) {
  const Tokens& code = outline.code();
  std::vector<Declaration> members;
  if (declaration.body || code[declaration.head_end] != "{") return members;
  for (std::size_t i = declaration.head_end + 1; i < code.partner(declaration.head_end);) {
    if (code[i + 1] == ":") {
      i += 2;
      continue;
    }
    const Declaration member = scan_declaration(code, i);
    if (is_host_function(outline, member)) members.push_back(member);
    i = member.end;
  }
  return members;
}

std::vector<bool> reachable_declarations(const Outline& outline, const Words& also_needed) {
  const auto& declarations = outline.declarations();
  std::vector<bool> kept(declarations.size());
  std::vector<std::string_view> pending(also_needed.begin(), also_needed.end());
  const auto keep = [&](std::size_t index) {
    if (kept[index]) return;
    kept[index] = true;
    const Words words = outline.words(declarations[index]);
    pending.insert(pending.end(), words.begin(), words.end());
  };

  std::multimap<std::string_view, std::size_t> shared_by_name;
  for (std::size_t i = 0; i < declarations.size(); ++i) {
    const Declaration& declaration = declarations[i];
    if (is_host_function(outline, declaration)) continue;
    const Words words = outline.words(declaration);
    if (is_device_code(words) || opens_known_namespace(outline, declaration)) {
      keep(i);
    } else if (may_be_shared(outline, declaration)) {
      for (const std::string_view name : declared_names(outline.code(), declaration)) {
        shared_by_name.emplace(name, i);
      }
    }
  }
  while (!pending.empty()) {
    const auto [first, last] = shared_by_name.equal_range(pending.back());
    pending.pop_back();
    for (auto entry = first; entry != last; ++entry) keep(entry->second);
    shared_by_name.erase(first, last);
  }
  return kept;
}

// Under nvcc, torch/extension.h brings the 16-bit types. Here only those who use them pay.
std::vector<std::string> implied_headers(const Outline& outline) {
  std::vector<std::string> headers;
  const auto uses = [&](std::string_view part) {
    return std::ranges::any_of(outline.all_words(), [&](std::string_view word) {
      return word == part || word == std::string(part) + "2" ||
             (word.starts_with("__") && word.find(part) != std::string_view::npos);
    });
  };
  if (uses("half")) headers.emplace_back("cuda_fp16.h");
  if (uses("bfloat16") || uses("nv_bfloat16")) headers.emplace_back("cuda_bf16.h");
  return headers;
}

// CUB's umbrella header holds host code. The parts beyond the usual few are slow to read.
void add_cub_headers(const Outline& outline, std::vector<std::string>& headers) {
  static const std::map<std::string_view, std::string> further_parts{
      {"BlockAdjacentDifference", "block/block_adjacent_difference"},
      {"BlockDiscontinuity", "block/block_discontinuity"},
      {"BlockExchange", "block/block_exchange"},
      {"BlockHistogram", "block/block_histogram"},
      {"BlockMergeSort", "block/block_merge_sort"},
      {"BlockRadixSort", "block/block_radix_sort"},
      {"BlockShuffle", "block/block_shuffle"},
      {"WarpExchange", "warp/warp_exchange"},
      {"WarpLoad", "warp/warp_load"},
      {"WarpMergeSort", "warp/warp_merge_sort"},
      {"WarpStore", "warp/warp_store"}};
  headers.emplace_back("warpmark/answer/device_cub.cuh");
  for (const auto& [name, path] : further_parts) {
    if (outline.all_words().contains(name)) headers.push_back("cub/" + path + ".cuh");
  }
}

// The header of CUDA's own C++ library for each `std::` name that the stand-in lacks.
std::map<std::string_view, std::string> borrowed_std_names(const Tokens& code) {
  static const std::map<std::string, std::vector<std::string_view>> names_by_header{
      {"array", {"array"}},
      {"bit", {"bit_cast"}},
      {"cstddef", {"byte"}},
      {"functional", {"plus", "multiplies", "less", "greater"}},
      {"optional", {"optional", "nullopt"}},
      {"tuple", {"tuple", "make_tuple", "tie", "get"}},
      {"type_traits",
       {"remove_cv",
        "remove_cv_t",
        "remove_const",
        "remove_const_t",
        "remove_reference_t",
        "remove_pointer_t",
        "decay",
        "decay_t",
        "common_type",
        "common_type_t",
        "make_unsigned",
        "make_unsigned_t",
        "make_signed_t",
        "is_signed",
        "is_signed_v",
        "is_unsigned",
        "is_unsigned_v",
        "is_pointer_v",
        "is_const_v",
        "is_enum_v",
        "is_trivially_copyable_v",
        "is_convertible_v",
        "bool_constant",
        "void_t"}},
      {"utility",
       {"pair", "make_pair", "declval", "integer_sequence", "index_sequence",
        "make_integer_sequence", "make_index_sequence"}}};
  std::map<std::string_view, std::string> borrowed;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i] != "std" || code[i + 1] != "::" || code[i - 2] == "cuda") continue;
    for (const auto& [header, names] : names_by_header) {
      const auto found = std::ranges::find(names, code[i + 2]);
      if (found != names.end()) borrowed[*found] = "cuda/std/" + header;
    }
  }
  return borrowed;
}

// These two are slow to read and often included for nothing.
bool is_unused(const Outline& outline, std::string_view header) {
  return (header.starts_with("cub/") && !outline.all_words().contains("cub")) ||
         (header.starts_with("cooperative_groups") &&
          !outline.all_words().contains("cooperative_groups"));
}

}  // namespace

std::string device_half(const Outline& outline, const Words& also_needed, std::string_view macros) {
  const Tokens& code = outline.code();
  SourceEditor editor(outline.source());
  const std::vector<bool> kept = reachable_declarations(outline, also_needed);
  for (std::size_t i = 0; i < kept.size(); ++i) {
    const Declaration& declaration = outline.declarations()[i];
    for (const Declaration& dropped :
         kept[i] ? host_members(outline, declaration) : std::vector{declaration}) {
      editor.erase(code, dropped.begin, dropped.end);
    }
  }
  erase_orphaned_pragmas(code, outline.directives(), editor);

  std::vector<std::string> headers = implied_headers(outline);
  for (const Tokens& directive : outline.directives()) {
    if (directive[1] != "include") continue;
    editor.erase(directive);
    const std::string header = included_header(directive);
    if (!is_device_header(header) || is_unused(outline, header)) continue;
    if (header == "cub/cub.cuh") {
      add_cub_headers(outline, headers);
    } else {
      headers.push_back(header);
    }
  }

  const std::string answer = editor.result();
  std::string borrowings;
  for (const auto& [name, header] : borrowed_std_names(lex(answer).code)) {
    headers.push_back(header);
    borrowings += fmt::format("namespace std {{ using ::cuda::std::{}; }}\n", name);
  }
  std::string source = "#include <warpmark/answer/device_begin.cuh>\n";
  for (const std::string& header : headers) source += fmt::format("#include <{}>\n", header);
  return fmt::format("{}#include <warpmark/answer/device_end.cuh>\n{}{}#line 1 \"answer.cu\"\n{}\n",
                     source, borrowings, macros, answer);
}

Words overloaded_kernels(const Outline& outline) {
  Words seen;
  Words overloaded;
  for (const Declaration& declaration : outline.declarations()) {
    if (!declaration.body) continue;
    if (!outline.head_words(outline.code(), declaration).contains("__global__")) continue;
    const auto names = declared_names(outline.code(), declaration);
    if (!names.empty() && !seen.insert(names.back()).second) overloaded.insert(names.back());
  }
  return overloaded;
}

}  // namespace warpmark
