file(GLOB sources CONFIGURE_DEPENDS *.cpp commands/*.cpp)
list(FILTER sources EXCLUDE REGEX /main.cpp)
warpmark_library(harness
  SOURCES ${sources}
  PUBLIC warpmark_providers warpmark_results warpmark_sandbox
  PRIVATE indicators::indicators pantor::inja CLI11::CLI11 tomlplusplus::tomlplusplus)

warpmark_program(warpmark "${WARPMARK_BIN_DIR}" SOURCES main.cpp PRIVATE warpmark_harness CLI11::CLI11)
add_dependencies(warpmark warpmark-worker)

warpmark_share(harness/prompts prompts)
warpmark_share(examples examples)
