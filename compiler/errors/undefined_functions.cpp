#include "compiler/errors/undefined_functions.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <map>

#include "compiler/source/outline.h"
#include "core/support/lists.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

// "ns::scale" for "void ns::scale<float>(int)".
std::string qualified_name(const std::string& signature) {
  std::string plain = replace_all(signature, "(anonymous namespace)::", "");
  const Tokens tokens = lex(plain).code;
  const auto names = declared_names(tokens, scan_declaration(tokens, 0));
  if (names.empty()) return plain;
  const std::string_view name = names.front();
  const auto offset = static_cast<std::size_t>(name.data() - plain.data());
  const std::size_t start = plain.rfind(' ', offset) + 1;
  return plain.substr(start, offset + name.size() - start);
}

// "cpp_sources:3" for each function that a source declares without a body.
std::map<std::string, std::string> prototype_places(const NamedSource& source) {
  std::map<std::string, std::string> places;
  const Outline outline(source.text);
  for (const Declaration& declaration : outline.declarations()) {
    const auto names = declared_names(outline.code(), declaration);
    if (!declaration.parameters || declaration.body || names.empty()) continue;
    places.emplace(names.back(), fmt::format("{}:{}", source.name, outline.line_of(names.back())));
  }
  return places;
}

// A function of LibTorch or the C library may share its name with one of the answer's.
bool is_from_a_library(const ElfSymbol& symbol, std::string_view name) {
  const std::string_view scope = name.substr(0, name.find("::"));
  return (scope != name &&
          is_one_of(scope, {"at", "c10", "caffe2", "torch", "std", "pybind11", "warpmark"})) ||
         symbol.name.starts_with("warpmark_") ||
         dlsym(RTLD_DEFAULT, symbol.name.substr(0, symbol.name.find('@')).c_str()) != nullptr;
}

}  // namespace

std::string undefined_function_errors(const std::vector<ElfSymbol>& symbols,
                                      const std::vector<NamedSource>& sources) {
  std::map<std::string, std::string> places;
  for (const NamedSource& source : sources) places.merge(prototype_places(source));
  std::string errors;
  for (const ElfSymbol& symbol : symbols) {
    if (symbol.is_defined || places.empty()) continue;
    const std::string signature = demangle(symbol.name);
    const std::string name = qualified_name(signature);
    const auto place = places.find(name.substr(name.rfind(':') + 1));
    if (place == places.end() || is_from_a_library(symbol, name)) continue;
    errors += fmt::format(
        "{}: error: undefined symbol: {} is declared, but no definition with "
        "this signature is visible to the linker\n",
        place->second, signature);
    for (const ElfSymbol& other : symbols) {
      if (!other.is_defined || other.name.find(place->first) == std::string::npos) continue;
      const std::string defined = demangle(other.name);
      const bool is_function = defined.ends_with(')') || defined == name;
      if (is_function && defined != signature && qualified_name(defined) == name) {
        errors += fmt::format("{}: note: the definition is {}{}\n", place->second,
                              defined == name ? "extern \"C\" " : "", defined);
      }
    }
  }
  return errors;
}

}  // namespace warpmark
