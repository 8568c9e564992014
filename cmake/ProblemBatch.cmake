# Problem files are compiled on first use, not by the build. For the linter they are gathered in
# one file, each in a namespace of its own, so that LibTorch's headers are read once.

file(GLOB problem_files
  "${PROJECT_SOURCE_DIR}/problems/*/*.cpp" "${PROJECT_SOURCE_DIR}/harness/prompts/examples/*.cpp")
warpmark_watch_folders_of(${problem_files} problems/)
set(batch "#include <warpmark/answer/host.h>\n")
set(number 0)
foreach(problem_file IN LISTS problem_files)
  math(EXPR number "${number} + 1")
  string(APPEND batch "namespace problem_${number} {\n#include \"${problem_file}\"\n}\n")
endforeach()
file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/problems/all_problems.cpp" CONTENT "${batch}")

add_library(problem_batch OBJECT EXCLUDE_FROM_ALL "${PROJECT_BINARY_DIR}/problems/all_problems.cpp")
target_link_libraries(problem_batch PRIVATE warpmark_reference)
