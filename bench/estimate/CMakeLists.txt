# Built on request alone.
function(estimate_program name)
  warpmark_program(estimate-${name} "${PROJECT_BINARY_DIR}/bench" SOURCES ${name}_main.cpp PRIVATE ${ARGN})
  set_target_properties(estimate-${name} PROPERTIES EXCLUDE_FROM_ALL ON)
endfunction()

estimate_program(measure warpmark_profiler)
estimate_program(trace warpmark_compiler warpmark_reference)
warpmark_export_runtime(estimate-trace)
estimate_program(count warpmark_core warpmark_emulator)
estimate_program(collect warpmark_harness)

add_library(estimate_checks STATIC EXCLUDE_FROM_ALL checks.cpp speedups.cpp)
target_link_libraries(estimate_checks PUBLIC warpmark_profiler)
estimate_program(fit estimate_checks)
