warpmark_test(profiler
  SOURCES cupti_test.cpp estimate_test.cpp gpu_monitor_test.cpp gpu_timer_test.cpp
          operator_work_test.cpp profile_test.cpp samples_test.cpp
  PRIVATE estimate_checks warpmark_compiler
  DEPENDS warpmark-confine warpmark-nvrtc)
