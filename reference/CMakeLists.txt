warpmark_library(reference
  SOURCES audit.cpp call_stack.cpp check_kernels.cpp comparison.cpp compiled_problem.cpp
          declaration.cpp description.cpp drawing.cpp judgement.cpp loaded_problem.cpp
          infinities.cpp mismatch_pattern.cpp oracle.cpp reference_errors.cpp round_plan.cpp shape_inference.cpp
          strict_rule.cpp tensor_files.cpp tf32_rounding.cpp weights.cpp
  PUBLIC warpmark_compiler warpmark_device
  PRIVATE ${CMAKE_DL_LIBS})

warpmark_share(reference/check_kernels.cu check_kernels.cu)
