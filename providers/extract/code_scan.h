#pragma once

#include <string>
#include <string_view>

// Just enough C++ lexing to recognise an answer. Both functions take linear time on any text.
namespace warpmark {

// `text` with its comments and string and character literals turned to spaces, so offsets hold.
std::string blank_comments_and_literals(std::string_view text);

// Whether `text` has a definition of `forward`, and not only a call, declaration or mention.
bool defines_forward(std::string_view text);

}  // namespace warpmark
