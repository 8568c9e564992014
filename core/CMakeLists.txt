warpmark_library(core
  SOURCES audit.cpp card_use.cpp catalog.cpp device_info.cpp estimate_fit.cpp files.cpp
          generation.cpp gpu_file.cpp hash.cpp kernel_resources.cpp locations.cpp nvcc_location.cpp
          problem_description.cpp profile.cpp python_files.cpp safetensors.cpp settings.cpp
          statistics.cpp text.cpp verdict.cpp
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE OpenSSL::Crypto)
target_compile_definitions(warpmark_core PRIVATE WARPMARK_VERSION="${PROJECT_VERSION}")

warpmark_share(problems problems)
warpmark_share(device/gpus gpus)
