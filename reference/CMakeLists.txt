warpmark_library(reference
  PUBLIC warpmark_compiler warpmark_device
  PRIVATE ${CMAKE_DL_LIBS})

warpmark_share(reference/check_kernels.cu check_kernels.cu)
