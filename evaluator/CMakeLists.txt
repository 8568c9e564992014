warpmark_library(evaluator
  SOURCES cpp_answer.cpp device_session.cpp estimated_timing.cpp gpu_lock.cpp hollow_operands.cpp
          judge.cpp load_error.cpp phase_clock.cpp probe.cpp probe_runner.cpp
          profile_rounds.cpp runner.cpp runner_confinement.cpp runner_handle.cpp runner_queue.cpp
          series.cpp supervised.cpp supervisor.cpp supervisor_services.cpp tensor_exchange.cpp
          time_budget.cpp timed_rounds.cpp token_rule.cpp warm_up.cpp worker.cpp
  PUBLIC warpmark_compiler warpmark_profiler warpmark_reference warpmark_sandbox)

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
