#pragma once

#include <string>
#include <string_view>

namespace warpmark {

// What is wrong with a library, from dlerror's text about `path`: "uses f(int), which is declared
// but defined nowhere". The path is left out, since it is the cache's.
std::string describe_load_error(std::string_view error, const std::string& path);

}  // namespace warpmark
