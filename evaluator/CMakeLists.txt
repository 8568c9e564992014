add_subdirectory(protocol)

warpmark_library(evaluator
  EXCEPT ^protocol/
  PUBLIC warpmark_protocol warpmark_compiler warpmark_profiler warpmark_reference warpmark_sandbox)

# Answers and problems are linked against nothing, and bind to the program that loads them.
function(warpmark_export_runtime target)
  set_target_properties(${target} PROPERTIES ENABLE_EXPORTS ON)
  # As objects, since the linker takes from an archive only what the program itself calls.
  target_sources(${target} PRIVATE
    $<TARGET_OBJECTS:warpmark_device> $<TARGET_OBJECTS:warpmark_reference>)
  add_dependencies(${target} warpmark-confine warpmark-nvrtc)
endfunction()

warpmark_program(warpmark-worker "${WARPMARK_LIBEXEC_DIR}"
  SOURCES worker_main.cpp PRIVATE warpmark_evaluator)
warpmark_export_runtime(warpmark-worker)
