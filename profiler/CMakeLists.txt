warpmark_library(profiler
  PUBLIC warpmark_device
  PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(warpmark_profiler
  PRIVATE WARPMARK_CUPTI_LIBRARY="${CudaParts_CUPTI_LIBRARY}")
