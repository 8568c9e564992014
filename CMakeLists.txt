cmake_minimum_required(VERSION 3.25)
project(Warpmark VERSION 0.1.0 LANGUAGES CXX)

option(WARPMARK_WERROR "Treat compiler warnings as errors" OFF)
option(WARPMARK_PYTHON "Load problems and answers in Python too, where PyTorch can be embedded" ON)
option(BUILD_TESTING "Build the tests" ON)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(WarpmarkTargets)

find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(CudaParts REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(Httplib REQUIRED)
find_package(indicators REQUIRED)
find_package(LibTorch 2.10 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(inja REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(Seccomp REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(Utfcpp REQUIRED)
find_package(yaml-cpp 0.8 REQUIRED)
if(WARPMARK_PYTHON)
  find_package(PyTorch)
  # Python's own extension modules do not load into a program that has its static library.
  if(NOT PyTorch_FOUND OR NOT Python_LIBRARIES MATCHES "\\.so")
    set(PyTorch_FOUND FALSE)
    message(WARNING
      "Building without Python, so KernelBench's files cannot be used; all else works. That needs "
      "Python 3.10 or newer with its headers and a shared libpython, in which `python -I` imports "
      "the PyTorch that is linked here. Python_EXECUTABLE is '${Python_EXECUTABLE}', and its "
      "library is '${Python_LIBRARIES}'. -DWARPMARK_PYTHON=OFF silences this.")
  endif()
endif()

foreach(folder core sandbox compiler emulator device profiler reference evaluator providers results
               harness)
  add_subdirectory(${folder})
endforeach()

if(WARPMARK_PYTHON AND PyTorch_FOUND)
  add_subdirectory(python)
  add_dependencies(warpmark warpmark-python-worker)
else()
  # The command line takes one that an earlier build left for Python support.
  file(REMOVE "${WARPMARK_LIBEXEC_DIR}/warpmark-python-worker")
endif()

include(Install)

add_subdirectory(bench/estimate)
include(ProblemBatch)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench/emulator)
  add_subdirectory(bench/report)
endif()

# For the environment's compiler. Others build without.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  include(PrecompiledHeaders)
endif()
