find_package(GTest REQUIRED)
find_package(Httplib REQUIRED)
include(GoogleTest)

# One executable for each folder. Tests whose names start with Gpu get the label `gpu`, and skip
# themselves on a machine without one. All share a cache of compiled code inside the build tree.
function(warpmark_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PRIVATE;DEPENDS" ${ARGN})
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
  gtest_discover_tests(${name}_test ${discovery} TEST_FILTER "-Gpu*"
    PROPERTIES LABELS cpu TIMEOUT 600 ${properties})
  gtest_discover_tests(${name}_test ${discovery} TEST_FILTER "Gpu*"
    PROPERTIES LABELS gpu TIMEOUT 480 ${properties})
endfunction()

foreach(folder support core sandbox compiler emulator device profiler reference evaluator providers
               results harness python problems cheats conformance fuzz)
  add_subdirectory(${folder})
endforeach()
