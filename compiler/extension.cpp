#include "compiler/extension.h"

#include "core/json.h"

namespace warpmark {

WARPMARK_DEFINE_JSON(Extension, name, cpp_source, cuda_source, functions, has_function_list,
                     cpp_flags, cuda_flags, link_flags, has_implicit_headers, is_python_module)

}  // namespace warpmark
