warpmark_library(conformance
  SOURCES corpus.cpp kernels.cpp operands.cpp random_program.cpp recording.cpp
  PUBLIC warpmark_core warpmark_ptx_compiler
  PRIVATE fmt::fmt)

# It takes the driver's loader alone, since the rest of that folder would bring in LibTorch.
warpmark_program(record-conformance "${PROJECT_BINARY_DIR}/tests"
  SOURCES record_main.cpp "${PROJECT_SOURCE_DIR}/device/cuda/cuda_driver.cpp"
  PRIVATE warpmark_conformance fmt::fmt CudaParts::headers ${CMAKE_DL_LIBS})

warpmark_test(conformance
  SOURCES comparison.cpp hardware_test.cpp independent_values_test.cpp
          published_samples_test.cpp random_programs_test.cpp tensor_cores_test.cpp
          ../emulator/support.cpp
  PRIVATE warpmark_conformance warpmark_emulator warpmark_sandbox fmt::fmt ${CMAKE_DL_LIBS})
target_compile_definitions(conformance_test PRIVATE WARPMARK_HOST_COMPILER="${CMAKE_CXX_COMPILER}")
