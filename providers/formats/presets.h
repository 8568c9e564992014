#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "providers/formats/wire_format.h"

namespace warpmark {

// A provider that is reached over HTTP.
struct Preset {
  enum class Key { required, optional };

  std::string_view name;
  const WireFormat* format;
  // Empty when the user must give one.
  std::string_view base_url;
  // In order of preference.
  std::vector<std::string> key_variables;
  Key key;
};

const std::vector<Preset>& presets();

// Those that may be sent to `url` without the user naming one: a vendor's key goes to that vendor.
// Throws UsageError if the preset needs a key and none may.
std::vector<std::string> key_variables_for(const Preset& preset, const std::string& url);

struct ServerAddress {
  // The base URL less its version, which is the same however the user spelled it.
  std::string root;
  // Where to post, the likeliest first.
  std::vector<std::string> urls;
};

// An empty `base_url` means the preset's. Throws UsageError.
ServerAddress address_of(const Preset& preset, const std::string& model,
                         const std::string& base_url);

}  // namespace warpmark
