#include "compiler/plan/extension.h"

#include "core/support/json.h"

namespace warpmark {

WARPMARK_DEFINE_JSON(Extension, name, cpp_source, cuda_source, functions, has_function_list,
                     cpp_flags, cuda_flags, link_flags, has_implicit_headers, is_python_module)

std::size_t size_bytes_of(const Extension& extension) {
  std::size_t size_bytes =
      extension.name.size() + extension.cpp_source.size() + extension.cuda_source.size();
  for (const auto* list :
       {&extension.functions, &extension.cpp_flags, &extension.cuda_flags, &extension.link_flags}) {
    for (const std::string& item : *list) size_bytes += item.size() + 1;
  }
  return size_bytes;
}

}  // namespace warpmark
