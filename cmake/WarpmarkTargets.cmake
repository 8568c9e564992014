# Settings and helpers that every folder's target shares.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# Fields left out of a designated initialiser take their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(WARPMARK_WERROR)
  add_compile_options(-Werror)
endif()

# First among the libraries: PyPI's LibTorch exports parts of its own copy, and its
# std::filesystem::remove_all crashes.
add_link_options("LINKER:--push-state,--no-as-needed,-lstdc++,--pop-state")

# The build tree has the shape of an installation, and programs find the rest from their own path.
set(WARPMARK_BIN_DIR "${PROJECT_BINARY_DIR}/bin")
set(WARPMARK_LIBEXEC_DIR "${PROJECT_BINARY_DIR}/libexec")
set(WARPMARK_SHARE_DIR "${PROJECT_BINARY_DIR}/share/warpmark")
file(MAKE_DIRECTORY "${WARPMARK_SHARE_DIR}")

# Configures again when a file comes or goes beside these. A glob's own CONFIGURE_DEPENDS would leave
# no build up to date, and scripts/run would say so each time.
function(warpmark_watch_folders_of)
  list(TRANSFORM ARGN REPLACE "[^/]+$" "." OUTPUT_VARIABLE folders)
  list(REMOVE_DUPLICATES folders)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folders})
endfunction()

# Without SOURCES, it has every .cpp file in and below the current folder, except programs' mains and
# what matches EXCEPT.
function(warpmark_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;EXCEPT;PUBLIC;PRIVATE" ${ARGN})
  if(NOT ARG_SOURCES)
    file(GLOB_RECURSE ARG_SOURCES RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
    warpmark_watch_folders_of(${ARG_SOURCES})
  endif()
  foreach(pattern "(^|_)main\\.cpp$" ${ARG_EXCEPT})
    list(FILTER ARG_SOURCES EXCLUDE REGEX "${pattern}")
  endforeach()
  add_library(warpmark_${name} STATIC ${ARG_SOURCES})
  target_include_directories(warpmark_${name} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(warpmark_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

function(warpmark_program name directory)
  cmake_parse_arguments(ARG "" "" "SOURCES;PRIVATE" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_PRIVATE})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${directory}")
  if(directory STREQUAL WARPMARK_BIN_DIR OR directory STREQUAL WARPMARK_LIBEXEC_DIR)
    set_property(GLOBAL APPEND PROPERTY WARPMARK_INSTALLED_PROGRAMS ${name})
  endif()
endfunction()

# Makes a source file or folder available at run time as share/warpmark/<name>.
function(warpmark_share folder name)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${WARPMARK_SHARE_DIR}/${name}" SYMBOLIC)
  set_property(GLOBAL APPEND PROPERTY WARPMARK_SHARED_NAMES ${name})
endfunction()
