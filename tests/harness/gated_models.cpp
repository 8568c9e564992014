#include "tests/harness/gated_models.h"

#include <fmt/format.h>

#include "core/support/files.h"
#include "core/support/hash.h"
#include "core/support/json.h"
#include "core/support/locations.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

constexpr std::string_view serial_prefix = "serial-";
constexpr std::size_t serial_digits = 6;

std::string reply_to(const std::string& model, const std::string& prompt) {
  static const std::string relu = read_file(shared_path("examples/answers/level1/019_good.cu"));
  const auto follows = [&](const std::string& kind) {
    return prompt.find("// This one is " + kind) != std::string::npos;
  };
  // Only the prose depends on the whole prompt, so that there are three sources to compile.
  const auto reply = [&](const std::string& kind, const std::string& code) {
    return fmt::format("In answer to {}:\n```cuda\n// This one is {}.\n{}```", sha256(prompt), kind,
                       code);
  };
  if (model == "quitter") return follows("right") ? "" : reply("right", relu);
  if (follows("wrong")) return reply("right", relu);
  if (follows("broken")) return reply("wrong", replace_all(relu, "scalar_t(0)", "x[i]"));
  return reply("broken", replace_all(relu, "return y;", "return z;"));
}

}  // namespace

GatedModels::GatedModels()
    : server_([this](const ChatRequest& request) { return answer(request); }) {}

GatedModels::~GatedModels() {
  const std::scoped_lock lock(mutex_);
  is_closing_ = true;
  gate_moved_.notify_all();
}

void GatedModels::let_through(const std::string& api_key, std::size_t count) {
  const std::scoped_lock lock(mutex_);
  clients_[api_key].allowance = count;
  gate_moved_.notify_all();
}

std::multiset<std::string> GatedModels::questions(const std::string& api_key) const {
  const std::scoped_lock lock(mutex_);
  const auto client = clients_.find(api_key);
  return client == clients_.end() ? std::multiset<std::string>() : client->second.questions;
}

std::string GatedModels::without_serial_numbers(std::string text) {
  for (auto at = text.find(serial_prefix); at != std::string::npos;
       at = text.find(serial_prefix, at)) {
    text.erase(at, serial_prefix.size() + serial_digits);
  }
  return text;
}

ChatResponse GatedModels::answer(const ChatRequest& request) {
  const std::string model = Json::parse(request.body).at("model");
  const std::string prompt = request.prompt();
  std::unique_lock lock(mutex_);
  Client& client = clients_[replace_all(request.headers.at("authorization"), "Bearer ", "")];
  client.questions.insert(model + "\n" + prompt);
  const std::size_t place = client.questions.size();
  gate_moved_.wait(lock, [&] { return is_closing_ || place <= client.allowance; });

  ChatResponse response = chat_completion(reply_to(model, prompt));
  Json body = Json::parse(response.body);
  body["id"] = fmt::format("{}{:0{}}", serial_prefix, ++serial_number_, serial_digits);
  response.body = dump_json(body);
  return response;
}

}  // namespace warpmark
