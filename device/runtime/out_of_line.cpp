// The one copy of what warpmark/answer/out_of_line.h keeps out of answers and problems.

#ifdef __clang__

#define WARPMARK_DEFINES_OUT_OF_LINE
#include "warpmark/answer/out_of_line.h"

#include <sstream>

namespace warpmark::runtime {

std::string text_written_by(WriteFunction* write, const void* writer) {
  std::ostringstream stream;
  write(stream, writer);
  return std::move(stream).str();
}

}  // namespace warpmark::runtime

#endif
