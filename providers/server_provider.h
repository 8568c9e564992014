#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "providers/formats/request_template.h"
#include "providers/formats/wire_format.h"
#include "providers/http/endpoint.h"
#include "providers/http/http_loop.h"
#include "providers/keys/api_key.h"
#include "providers/provider.h"

namespace warpmark {

struct ServedModel {
  // PROVIDER:MODEL
  std::string name;
  const WireFormat* format = nullptr;
  // Each is tried when the server does not know the one before.
  std::vector<std::string> urls;
  RequestTemplate request;
  ApiKey key;
  // Those that the request's body holds.
  std::vector<ApiKey> body_keys;
  ProviderOptions options;
  std::function<void(const std::string&)> warn;
};

// Asks a model over HTTP. `loop` and `endpoint` outlive the provider.
std::unique_ptr<Provider> make_server_provider(ServedModel model, HttpLoop& loop,
                                               Endpoint& endpoint);

}  // namespace warpmark
