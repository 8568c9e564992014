# Finds a Python that can be embedded and whose `torch` is the LibTorch that was found.
#
# Target: PyTorch::embedded. Variable: Python_EXECUTABLE.

set(Python_FIND_STRATEGY LOCATION)
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Embed)
find_library(PyTorch_LIBRARY torch_python PATHS "${LibTorch_LIBRARY_DIR}" NO_DEFAULT_PATH)
find_path(PyTorch_PYBIND11_INCLUDE_DIR pybind11/embed.h PATHS "${LibTorch_INCLUDE_DIR}" NO_DEFAULT_PATH)

if(Python_FOUND AND PyTorch_LIBRARY)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -I -c
      "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
    OUTPUT_VARIABLE _package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  file(REAL_PATH "${PyTorch_LIBRARY}" _wanted)
  if(EXISTS "${_package}/lib/libtorch_python.so")
    file(REAL_PATH "${_package}/lib/libtorch_python.so" _imported)
  endif()
  if(_imported STREQUAL _wanted)
    set(PyTorch_PACKAGE "${_package}")
  endif()
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(PyTorch REQUIRED_VARS
  PyTorch_PACKAGE PyTorch_LIBRARY PyTorch_PYBIND11_INCLUDE_DIR Python_FOUND)

if(PyTorch_FOUND AND NOT TARGET PyTorch::embedded)
  add_library(PyTorch::embedded INTERFACE IMPORTED)
  target_link_libraries(PyTorch::embedded INTERFACE LibTorch::torch "${PyTorch_LIBRARY}" Python::Python)
endif()
