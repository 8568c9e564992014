find_package(GTest REQUIRED)
include(GoogleTest)

# One executable for each folder. Tests whose names start with Gpu get the label `gpu`, and skip
# themselves on a machine without one. All share a cache of compiled code inside the build tree.
# With SHARDS, ctest runs that many processes, each with its part of the tests, and not one for each.
function(warpmark_test name)
  cmake_parse_arguments(ARG "" "SHARDS" "SOURCES;PRIVATE;DEPENDS" ${ARGN})
  warpmark_program(${name}_test "${PROJECT_BINARY_DIR}/tests"
    SOURCES ${ARG_SOURCES} PRIVATE ${ARG_PRIVATE} GTest::gmock_main)
  target_compile_definitions(${name}_test PRIVATE WARPMARK_TESTS_DIR="${PROJECT_SOURCE_DIR}/tests")
  # Optimising test bodies costs more time than it saves.
  target_compile_options(${name}_test PRIVATE -O0)
  if(ARG_DEPENDS)
    add_dependencies(${name}_test ${ARG_DEPENDS})
  endif()

  set(discovery DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120 NO_PRETTY_VALUES)
  set(properties ENVIRONMENT "WARPMARK_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache"
                 # It takes a minute for each answer, so the few tests of it turn it on.
                 ENVIRONMENT_MODIFICATION WARPMARK_NVCC=set:off)
  if(ARG_SHARDS)
    foreach(shard RANGE 1 ${ARG_SHARDS})
      math(EXPR index "${shard} - 1")
      add_test(NAME ${name}/${shard} COMMAND "${CMAKE_COMMAND}" -E env
        GTEST_TOTAL_SHARDS=${ARG_SHARDS} GTEST_SHARD_INDEX=${index}
        $<TARGET_FILE:${name}_test> --gtest_filter=-Gpu*)
      # They start first, so that no core waits for one at the end.
      set_tests_properties(${name}/${shard} PROPERTIES LABELS cpu TIMEOUT 1200 COST 100 ${properties})
    endforeach()
  else()
    gtest_discover_tests(${name}_test ${discovery} TEST_FILTER "-Gpu*"
      PROPERTIES LABELS cpu TIMEOUT 600 ${properties})
  endif()
  gtest_discover_tests(${name}_test ${discovery} TEST_FILTER "Gpu*"
    PROPERTIES LABELS gpu TIMEOUT 480 ${properties})
endfunction()

find_package(Python 3.11 QUIET COMPONENTS Interpreter)

# A unittest file that drives the `warpmark` which $WARPMARK names.
function(warpmark_python_test name file)
  add_test(NAME ${name} COMMAND "${Python_EXECUTABLE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
  set_tests_properties(${name} PROPERTIES LABELS cpu TIMEOUT 900 ENVIRONMENT
    "WARPMARK=$<TARGET_FILE:warpmark>;WARPMARK_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache;WARPMARK_NVCC=off")
  if(NOT Python_Interpreter_FOUND)
    set_tests_properties(${name} PROPERTIES DISABLED TRUE)
  endif()
endfunction()

foreach(folder support core sandbox compiler emulator device profiler reference evaluator providers
               results harness service python problems cheats conformance fuzz sanitizers)
  add_subdirectory(${folder})
endforeach()

warpmark_python_test(Layout layout_test.py)

add_test(NAME Install COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh"
  "${CMAKE_COMMAND}" "${PROJECT_BINARY_DIR}")
set_tests_properties(Install PROPERTIES LABELS cpu TIMEOUT 600)
