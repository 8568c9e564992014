warpmark_library(profiler
  SOURCES activity_span.cpp call_start.cpp cold_cache.cpp contention.cpp cost_constants.cpp
          cupti_recorder.cpp diagnosis.cpp estimate.cpp estimate_timer.cpp gpu_monitor.cpp
          hardware_counters.cpp profile_builder.cpp samples.cpp step_cost.cpp timer.cpp
  PUBLIC warpmark_device
  PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(warpmark_profiler
  PRIVATE WARPMARK_CUPTI_LIBRARY="${CudaParts_CUPTI_LIBRARY}")
