#include "evaluator/supervisor/supervised_builder.h"

#include "compiler/toolchain/artifacts.h"
#include "core/support/errors.h"

namespace warpmark {

namespace fs = std::filesystem;

Message ask_supervisor(const Channel& supervisor, const std::string& service,
                       const Json& arguments) {
  supervisor.send({{"service", service}, {"arguments", arguments}});
  auto received = supervisor.receive();
  auto* reply = std::get_if<Message>(&received);
  if (reply == nullptr) throw std::runtime_error("the supervisor has gone");
  if (reply->body.contains("usage_error")) {
    throw UsageError(reply->body["usage_error"].get<std::string>());
  }
  Message result{.descriptors = std::move(reply->descriptors)};
  result.body = std::move(reply->body.at("result"));
  return result;
}

Built SupervisedBuilder::compile(const std::string& service, const Json& arguments) const {
  const Json result = ask_supervisor(supervisor_, service, arguments).body;
  if (result.contains("failure")) return result["failure"].get<Verdict>();
  return fs::path(result.at("folder").get<std::string>());
}

Built SupervisedBuilder::compile_answer(const std::string& source,
                                        const ProblemDescription& problem,
                                        int /*compute_capability*/) const {
  // The supervisor would blame the problem for a request of that size.
  if (auto refusal = refuse_if_too_large("answer", source.size())) return *refusal;
  return compile("compile_answer", {{"source", source}, {"problem", problem}});
}

Built SupervisedBuilder::compile_extension(const Extension& extension,
                                           int /*compute_capability*/) const {
  if (auto refusal = refuse_if_too_large("extension", size_bytes_of(extension))) return *refusal;
  return compile("compile_extension", extension);
}

fs::path SupervisedBuilder::compile_problem(const ProblemFile& problem) const {
  const Json arguments{
      {"id", problem.id}, {"file_name", problem.path.filename()}, {"source", problem.source}};
  return std::get<fs::path>(compile("compile_problem", arguments)) / artifact::host_library;
}

fs::path SupervisedBuilder::compile_check_kernels(int /*compute_capability*/) const {
  return std::get<fs::path>(compile("compile_check_kernels", Json::object()));
}

std::optional<std::string> SupervisedBuilder::source_line(
    const fs::path& library, const std::vector<std::uintptr_t>& offsets,
    const std::string& file_name) const {
  const Json arguments{
      {"entry", library.parent_path().filename()}, {"offsets", offsets}, {"file_name", file_name}};
  const Json line = ask_supervisor(supervisor_, "source_line", arguments).body;
  return line.is_null() ? std::nullopt : std::optional(line.get<std::string>());
}

std::string SupervisedBuilder::remember_plan(const std::string& key,
                                             const std::function<std::string()>& plan) const {
  const Json kept = ask_supervisor(supervisor_, "note", {{"key", key}}).body;
  if (!kept.is_null()) return kept;
  std::string made = plan();
  ask_supervisor(supervisor_, "note", {{"key", key}, {"text", made}});
  return made;
}

}  // namespace warpmark
