warpmark_library(core
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE OpenSSL::Crypto Utfcpp::headers)
target_compile_definitions(warpmark_core PRIVATE WARPMARK_VERSION="${PROJECT_VERSION}")

warpmark_share(problems problems)
warpmark_share(device/gpus gpus)
