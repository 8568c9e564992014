cmake_minimum_required(VERSION 3.25)
project(Warpmark VERSION 0.1.0 LANGUAGES CXX)

option(WARPMARK_WERROR "Treat compiler warnings as errors" OFF)
option(BUILD_TESTING "Build the tests" ON)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(WarpmarkTargets)

find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(CudaParts REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(indicators REQUIRED)
find_package(LibTorch 2.10 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(inja REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(Seccomp REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(tomlplusplus REQUIRED)

foreach(folder core sandbox compiler emulator device profiler reference evaluator providers results
               harness)
  add_subdirectory(${folder})
endforeach()

add_subdirectory(bench/estimate)
include(ProblemBatch)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench/emulator)
endif()
