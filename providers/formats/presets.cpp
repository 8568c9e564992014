#include "providers/formats/presets.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/support/errors.h"
#include "providers/http/http.h"

namespace warpmark {
namespace {

// Such as "/v1" or "/v1beta". Empty when the URL's path does not end in one.
std::string_view version_of(std::string_view url) {
  const std::size_t slash = url.rfind('/');
  if (slash == std::string_view::npos || url[slash - 1] == '/') return {};
  const std::string_view last = url.substr(slash);
  const bool is_version =
      last.size() > 2 && last[1] == 'v' && std::isdigit(static_cast<unsigned char>(last[2])) != 0;
  return is_version ? last : std::string_view();
}

}  // namespace

const std::vector<Preset>& presets() {
  using enum Preset::Key;
  const WireFormat* chat = &compatible_chat_format;
  // clang-format off
  static const std::vector<Preset> table{
      {"openai", &openai_responses_format, "https://api.openai.com/v1",
       {"OPENAI_API_KEY"}, required},
      {"openai-chat", &openai_chat_format, "https://api.openai.com/v1",
       {"OPENAI_API_KEY"}, required},
      {"anthropic", &anthropic_format, "https://api.anthropic.com/v1",
       {"ANTHROPIC_API_KEY"}, required},
      {"gemini", &gemini_format, "https://generativelanguage.googleapis.com/v1beta",
       {"GOOGLE_API_KEY", "GEMINI_API_KEY"}, required},
      {"openai-compatible", chat, "", {"WARPMARK_API_KEY"}, optional},
      {"deepseek", &deepseek_chat_format, "https://api.deepseek.com", {"DEEPSEEK_API_KEY"}, required},
      {"openrouter", &openrouter_chat_format, "https://openrouter.ai/api/v1",
       {"OPENROUTER_API_KEY"}, required},
      {"together", &together_chat_format, "https://api.together.ai/v1",
       {"TOGETHER_API_KEY"}, required},
      {"vllm", &vllm_chat_format, "http://localhost:8000/v1", {"VLLM_API_KEY"}, optional},
      {"ollama", chat, "http://localhost:11434/v1", {"OLLAMA_API_KEY"}, optional},
      {"llama.cpp", chat, "http://localhost:8080/v1", {"LLAMA_API_KEY"}, optional},
  };
  // clang-format on
  return table;
}

std::vector<std::string> key_variables_for(const Preset& preset, const std::string& url) {
  const auto is_vendor_of_url = [&](const Preset& vendor) {
    return vendor.key == Preset::Key::required && url.starts_with("https://") &&
           host_of(std::string(vendor.base_url)) == host_of(url);
  };
  std::vector<std::string> variables = preset.key_variables;
  if (preset.key == Preset::Key::required) {
    // One on this machine is the user's own proxy for that vendor.
    if (is_vendor_of_url(preset) || is_local_url(url)) return variables;
    throw UsageError(fmt::format(
        "{} goes to {} only if you say so: add --api-key-variable {}, or name another variable",
        variables.front(), host_of(url), variables.front()));
  }
  const auto vendor = std::ranges::find_if(presets(), is_vendor_of_url);
  if (vendor != presets().end()) {
    variables.insert(variables.end(), vendor->key_variables.begin(), vendor->key_variables.end());
  }
  return variables;
}

ServerAddress address_of(const Preset& preset, const std::string& model,
                         const std::string& base_url) {
  std::string base = checked_base_url(base_url.empty() ? std::string(preset.base_url) : base_url);
  const std::string path = preset.format->path(model);
  if (base.ends_with(path) && !base.ends_with('/' + path)) base.resize(base.size() - path.size());

  if (const std::string_view version = version_of(base); !version.empty()) {
    return {base.substr(0, base.size() - version.size()), {base + path}};
  }
  // Some clients' base URLs hold the version and others' do not, and users bring both.
  const std::string usual_version(version_of(preset.base_url));
  if (usual_version.empty()) return {base, {base + path, base + "/v1" + path}};
  return {base, {base + usual_version + path, base + path}};
}

}  // namespace warpmark
