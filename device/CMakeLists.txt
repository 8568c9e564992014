warpmark_library(device
  PUBLIC warpmark_core warpmark_emulator CudaParts::headers LibTorch::torch
  PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(warpmark_device PUBLIC "${PROJECT_SOURCE_DIR}/include")
