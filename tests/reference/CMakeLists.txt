warpmark_test(reference
  SOURCES check_kernels_test.cpp memory_needs_test.cpp oracle_test.cpp
  PRIVATE warpmark_reference)
warpmark_export_runtime(reference_test)
