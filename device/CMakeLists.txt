warpmark_library(device
  SOURCES answer_runtime.cpp cublas_call.cpp cublas_calls.cpp cublas_context.cpp cublas_product.cpp cublas_vectors.cpp cuda_device.cpp
          cuda_driver.cpp current_stream.cpp device.cpp device_generator.cpp device_queries.cpp
          doubted_operator.cpp doubts.cpp error_calls.cpp hollow_memory.cpp hollow_operators.cpp host_access.cpp
          host_clock.cpp launch_sampler.cpp kernel_calls.cpp kernel_limits.cpp
          matrix_product.cpp memory_calls.cpp memory_file.cpp nvcc_calls.cpp occupancy.cpp
          operator_observer.cpp operator_trace.cpp operator_work.cpp out_of_line.cpp
          shared_memory.cpp shared_memory_poison.cpp started_threads.cpp stream_calls.cpp stream_order.cpp
          tensor_labels.cpp virtual_device.cpp virtual_memory.cpp virtual_streams.cpp
          virtual_tensors.cpp work.cpp
  PUBLIC warpmark_core warpmark_emulator CudaParts::headers LibTorch::torch
  PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(warpmark_device PUBLIC "${PROJECT_SOURCE_DIR}/include")
