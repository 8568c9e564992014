#include "compiler/nvrtc/name_expressions.h"

#include <fmt/format.h>

#include "compiler/source/host_half.h"
#include "core/support/lists.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

// `function` is "ns::scale<float>(float*, int)", or a bare name for an extern "C" kernel.
std::string kernel_expression(const std::string& function, const Words& overloaded_kernels) {
  const Tokens tokens = lex(function).code;
  const std::size_t last = tokens.size() - 1;
  if (tokens[last] != ")") return "&" + function;
  const std::size_t name_start = tokens[0] == "void" ? tokens[0].size() : 0;
  const std::size_t parameters_start = tokens[tokens.partner(last)].data() - function.data();
  const std::string name = function.substr(name_start, parameters_start - name_start);

  std::size_t unqualified = 0;
  while (!is_one_of(tokens[unqualified + 1], {"<", "(", ""})) ++unqualified;
  // A cast needs the parameters' types to be spelled alike on both sides, so it is a last resort.
  if (!overloaded_kernels.contains(tokens[unqualified])) return "&" + name;
  return fmt::format("static_cast<void (*){}>(&{})", function.substr(parameters_start), name);
}

}  // namespace

std::map<std::string, std::string> name_expressions(const std::vector<ElfSymbol>& host_symbols,
                                                    const Words& overloaded_kernels) {
  constexpr std::string_view type_name_prefix = "_ZTS";
  const std::string kernel_suffix = fmt::format("::{}", kernel_tag);
  std::map<std::string, std::string> expressions;
  for (const ElfSymbol& symbol : host_symbols) {
    if (!symbol.name.starts_with(type_name_prefix)) continue;
    const std::string tag = symbol.name.substr(type_name_prefix.size());
    const std::string type = replace_all(demangle(tag), "(anonymous namespace)::", "");
    if (type.ends_with(kernel_suffix)) {
      expressions[tag] =
          kernel_expression(type.substr(0, type.size() - kernel_suffix.size()), overloaded_kernels);
    } else if (type.find(variable_tag_prefix) != std::string::npos) {
      expressions[tag] = "&" + replace_all(type, variable_tag_prefix, "");
    }
  }
  return expressions;
}

}  // namespace warpmark
