#include "evaluator/protocol/job.h"

#include "core/support/json.h"
#include "sandbox/machine_fault.h"

// As its index and its value. An empty alternative has no value to send.
template <class... Alternatives>
struct nlohmann::adl_serializer<std::variant<Alternatives...>> {
  using Variant = std::variant<Alternatives...>;

  static void to_json(nlohmann::json& json, const Variant& variant) {
    json = nlohmann::json::array({variant.index()});
    std::visit(
        [&]<class Value>(const Value& value) {
          if constexpr (!std::is_empty_v<Value>) json.push_back(value);
        },
        variant);
  }

  static void from_json(const nlohmann::json& json, Variant& variant) {
    const std::size_t index = json.at(0);
    if (index >= sizeof...(Alternatives)) throw warpmark::UsageError("a message cannot be read");
    variant = std::array{Variant(std::in_place_type<Alternatives>)...}.at(index);
    std::visit(
        [&]<class Value>(Value& value) {
          if constexpr (!std::is_empty_v<Value>) json.at(1).get_to(value);
        },
        variant);
  }
};

namespace warpmark {
namespace task {

WARPMARK_DEFINE_JSON(RunReference, tensors_path, outputs_path)
WARPMARK_DEFINE_JSON(Evaluate, failure_folder)
WARPMARK_DEFINE_JSON(Probe, steps_file)

}  // namespace task

WARPMARK_DEFINE_JSON(ProblemFile, id, level, number, name, unscored_reason, path, source)
WARPMARK_DEFINE_JSON(Job, task, cache_folder, settings, problem, answer, gpu, may_stay)
WARPMARK_DEFINE_JSON(FileRun, outputs, drawn)
WARPMARK_DEFINE_JSON(JobFailure, kind, message)
WARPMARK_DEFINE_JSON(JobDone, result, stays)
WARPMARK_DEFINE_JSON(SignOfLife, is_on_device)

void JobFailure::raise() const {
  if (kind == Kind::usage_error) throw UsageError(message);
  if (kind == Kind::machine_fault) throw MachineFault(message);
  throw std::runtime_error(message);
}

Json encode(const JobReply& reply) { return reply; }

JobReply decode_reply(const Json& json) { return json.get<JobReply>(); }

}  // namespace warpmark
