#include "providers/provider.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/support/errors.h"
#include "core/support/text.h"
#include "providers/folder_provider.h"
#include "providers/formats/presets.h"
#include "providers/keys/body_secrets.h"
#include "providers/server_provider.h"

namespace warpmark {
namespace {

constexpr std::string_view folder_provider_name = "dir";

struct ModelName {
  // Null for a folder.
  const Preset* preset = nullptr;
  std::string model;

  std::string full() const {
    return fmt::format("{}:{}", preset == nullptr ? folder_provider_name : preset->name, model);
  }
};

ModelName parse_model(const std::string& text) {
  // The first colon, since a model's name may hold more: "qwen3:8b".
  const std::size_t colon = text.find(':');
  const std::vector<std::string> names = provider_names();
  if (colon == std::string::npos || trim(text.substr(colon + 1)).empty()) {
    throw UsageError(fmt::format("'{}' is not PROVIDER:MODEL; the providers are {}", text,
                                 fmt::join(names, ", ")));
  }
  const std::string provider = to_lower(trim(text.substr(0, colon)));
  if (provider == folder_provider_name) return {nullptr, text.substr(colon + 1)};
  const auto preset = std::ranges::find(presets(), provider, &Preset::name);
  if (preset == presets().end()) {
    throw UsageError(fmt::format("unknown provider '{}'; did you mean {}? The providers are {}",
                                 text.substr(0, colon), nearest_name(provider, names),
                                 fmt::join(names, ", ")));
  }
  return {&*preset, std::string(trim(text.substr(colon + 1)))};
}

void require(bool holds, const char* message) {
  if (!holds) throw UsageError(message);
}

bool is_positive(std::optional<double> value) {
  return !value || (std::isfinite(*value) && *value > 0);
}

void check_options(const ProviderOptions& options) {
  const GenerationOptions& generation = options.generation;
  require(generation.temperature == 0 || is_positive(generation.temperature),
          "the temperature must be 0 or more");
  require(generation.top_p.value_or(1) >= 0 && generation.top_p.value_or(1) <= 1,
          "top-p must be from 0 to 1");
  require(generation.max_tokens.value_or(1) >= 1, "the token limit must be 1 or more");
  require(generation.reasoning_budget_tokens.value_or(0) >= 0,
          "the reasoning budget must be 0 or more");
  require(generation.reasoning_effort != "", "the reasoning effort must be a word, such as high");
  require(is_positive(options.request_timeout_s),
          "the request timeout must be a positive number of seconds");
  require(is_positive(options.stall_timeout_s),
          "the stall timeout must be a positive number of seconds");
  require(is_positive(options.requests_per_minute) && is_positive(options.tokens_per_minute),
          "a rate limit must be a positive number");
  // Not quoted, as it may be the key itself.
  const std::string& variable = options.api_key_variable;
  require(variable.empty() || (is_variable_name(variable) && variable.find('-') == variable.npos),
          "the API key's variable must be a name, such as MY_API_KEY, and not the key");
}

RequestTemplate request_for(const ModelName& name, const GenerationOptions& options) {
  RequestTemplate request = name.preset->format->request(name.model, options);
  if (options.extra_body) {
    const Json extra = Json::parse(std::string_view(*options.extra_body), nullptr, false);
    require(extra.is_object(), "the extra body must be a JSON object");
    refuse_secrets(extra, [](const std::string&) { return false; });
    request.body.merge_patch(extra);
  }
  // Servers refuse the one without the other.
  if (request.body.value("stream", Json()) != true) request.body.erase("stream_options");
  return request;
}

}  // namespace

struct ProviderPool::State {
  // The default file is read only for a provider that has keys: it may be another program's.
  const EnvFile& keys() {
    if (!env_file) env_file = EnvFile::in_working_folder();
    return *env_file;
  }

  ApiKey find_key(const Preset& preset, const std::string& url, const std::string& own_variable) {
    const auto variables =
        own_variable.empty() ? key_variables_for(preset, url) : std::vector{own_variable};
    ApiKey key = ApiKey::find(variables, keys());
    if (!key.value().empty()) return key;
    const auto misspelling = keys().misspelling_of(variables);
    if (preset.key == Preset::Key::required || !own_variable.empty()) {
      throw UsageError(fmt::format("{} needs a key: set {} in the environment or in a .env file{}",
                                   preset.name, variables.front(),
                                   misspelling ? "; " + *misspelling : ""));
    }
    if (misspelling) warn(*misspelling);
    return key;
  }

  // Gives the request the values of the variables that its extra body names.
  void fill_in_secrets(ServedModel& served) {
    const auto& extra_body = served.options.generation.extra_body;
    if (!extra_body) return;
    const Json extra = Json::parse(*extra_body);
    refuse_secrets(extra, [&](const std::string& text) { return served.key.is_in(text); });
    served.request.body.merge_patch(with_variables(extra, [&](const std::string& name) {
      require(is_variable_name(name), "a \"${NAME}\" in the extra body must name a variable");
      const ApiKey& key = served.body_keys.emplace_back(ApiKey::find({name}, keys()));
      if (!key.value().empty()) return key.value();
      throw UsageError(fmt::format(
          "the extra body needs {}: set it in the environment or in a .env file", name));
    }));
  }

  std::function<void(const std::string&)> warn;
  std::optional<EnvFile> env_file;
  std::map<std::pair<const Preset*, std::string>, Endpoint> endpoints;
  // Last, so that its thread ends before what it uses does.
  std::optional<HttpLoop> loop;
};

ProviderPool::ProviderPool(std::filesystem::path env_file,
                           std::function<void(const std::string&)> warn)
    : state_(std::make_unique<State>()) {
  state_->warn = warn ? std::move(warn) : [](const std::string&) {};
  if (!env_file.empty()) state_->env_file.emplace(std::move(env_file));
}

ProviderPool::~ProviderPool() = default;

std::unique_ptr<Provider> ProviderPool::make(const std::string& model,
                                             const ProviderOptions& options) {
  const ModelName name = parse_model(checked_model(model, options));
  if (name.preset == nullptr) return make_folder_provider(name.model);
  const Preset& preset = *name.preset;
  const ServerAddress address = address_of(preset, name.model, options.base_url);
  ServedModel served{
      .name = name.full(),
      .format = preset.format,
      .urls = address.urls,
      .request = request_for(name, options.generation),
      .key = state_->find_key(preset, address.urls.front(), options.api_key_variable),
      .options = options,
      .warn = state_->warn};
  state_->fill_in_secrets(served);
  for (const std::string& option : served.request.dropped_options) {
    state_->warn(fmt::format("{} cannot be sent {} with these options; going on without it",
                             served.name, option));
  }
  if (!state_->loop) state_->loop.emplace();
  HttpLoop& loop = *state_->loop;
  Endpoint& endpoint = state_->endpoints.try_emplace({&preset, address.root}, loop).first->second;
  return make_server_provider(std::move(served), loop, endpoint);
}

std::string checked_model(const std::string& model, const ProviderOptions& options) {
  const ModelName name = parse_model(model);
  if (name.preset != nullptr) {
    check_options(options);
    address_of(*name.preset, name.model, options.base_url);
    request_for(name, options.generation);
  }
  return name.full();
}

std::vector<std::string> provider_names() {
  std::vector<std::string> names;
  for (const Preset& preset : presets()) names.emplace_back(preset.name);
  names.emplace_back(folder_provider_name);
  return names;
}

std::vector<std::string> api_key_variables() {
  std::vector<std::string> variables;
  for (const Preset& preset : presets()) {
    for (const std::string& variable : preset.key_variables) {
      if (std::ranges::count(variables, variable) == 0) variables.push_back(variable);
    }
  }
  return variables;
}

}  // namespace warpmark
