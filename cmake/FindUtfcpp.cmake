# Not every package of utfcpp has its CMake files. Defines Utfcpp::headers.

find_path(Utfcpp_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp)
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Utfcpp REQUIRED_VARS Utfcpp_INCLUDE_DIR)

add_library(Utfcpp::headers INTERFACE IMPORTED)
target_include_directories(Utfcpp::headers INTERFACE "${Utfcpp_INCLUDE_DIR}")
