#pragma once

#include <string>

namespace warpmark {

// One reply in an API's own words. Its text is "int π;", written as "int " and "π;", and its
// reasoning is "Hmm.". It has 30 prompt tokens, 20 of them cached, and 12 completion tokens, 5 of
// them reasoning.
struct WireSample {
  std::string stream;
  std::string body;
  // What ends the stream when the reply is cut off at the token limit, in place of `finish`.
  std::string finish;
  std::string finish_at_limit;
  // An event, or what the API sends in place of one, when the server fails during a stream.
  std::string failure_in_stream;
  std::string rate_limit_body;
  std::string overflow_body;
  int bad_key_status = 401;
  std::string bad_key_body;
  int quota_status = 429;
  std::string quota_body;
};

const WireSample& chat_sample();
const WireSample& responses_sample();
const WireSample& anthropic_sample();
const WireSample& gemini_sample();

}  // namespace warpmark
