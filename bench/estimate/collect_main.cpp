// estimate-collect DB RUN GPU: for each timed answer of an imported run or sweep, prints its
// recorded times and the work that a probe counts on both sides. Those that get no speedup here are
// left out, and listed on standard error.

#include <fmt/format.h>

#include "core/support/files.h"
#include "core/support/hash.h"
#include "core/support/json.h"
#include "core/support/locations.h"
#include "core/support/text.h"
#include "harness/judging/worker.h"
#include "harness/support/parallel.h"
#include "harness/sweep/stored_answers.h"
#include "sandbox/folders/scratch_folder.h"

namespace warpmark {
namespace {

// Equal steps are written once, since a recurrent network repeats a few of them thousands of times.
Json with_repeats_shared(const Json& steps) {
  Json distinct = Json::array();
  std::map<std::string, std::size_t> numbers;
  std::vector<std::size_t> order;
  for (const Json& step : steps) {
    const auto [entry, is_new] = numbers.try_emplace(dump_json(step), distinct.size());
    if (is_new) distinct.push_back(step);
    order.push_back(entry->second);
  }
  return {{"steps", distinct}, {"order", order}};
}

void collect(const Run& run, const Store& store, const GpuSpec& gpu, const Worker& worker) {
  const std::vector<ProblemFile> problems = stored_problems(run, "");
  std::vector<Outcome> timed = store.outcomes(run.id);
  std::erase_if(timed, [](const Outcome& outcome) { return !outcome.speedup; });
  std::vector<Judgement> recorded;
  recorded.reserve(timed.size());
  for (const Outcome& each : timed) {
    recorded.push_back(
        store.attempt({run.id, each.problem_id, each.sample, each.turn}).judgement.value());
  }
  std::vector<std::string> lines(timed.size());
  for_each_in_parallel(timed.size(), usable_cores(), [&](std::size_t i) {
    const ProblemFile& problem =
        *std::ranges::find(problems, timed[i].problem_id, &ProblemFile::id);
    const std::string& answer = recorded[i].answer.value();
    Settings settings{
        .gpu = gpu.name, .size = Size::probed, .protocol = run.spec.settings.protocol, .seed = 1};
    Verdict verdict;
    const ScratchFolder folder(cache_folder());
    try {
      verdict = worker.evaluate(problem, answer, settings, gpu);
      settings.size = Size::full;
      if (verdict.timing)
        verdict = worker.probe(problem, answer, settings, gpu, folder.path() / "steps");
    } catch (const UsageError& error) {
      verdict = {Status::unsupported, error.what()};
    }
    if (!verdict.timing) {
      fmt::print(stderr, "{} {}: {}: {}\n", run.spec.name, problem.id, name_of(verdict.status),
                 replace_all(truncate_text(verdict.message, 600), "\n", " "));
      return;
    }
    const Json steps = Json::parse(read_file(folder.path() / "steps"));
    const Timing& times = recorded[i].verdict.timing.value();
    lines[i] = dump_json({{"id", problem.id},
                          {"sha256", sha256(answer).substr(0, 12)},
                          {"gpu", gpu.name},
                          {"protocol", settings.protocol},
                          {"reference_us", times.reference_us()},
                          {"answer_us", times.answer_us()},
                          {"reference", with_repeats_shared(steps.at("reference"))},
                          {"answer", with_repeats_shared(steps.at("answer"))}}) +
               "\n";
  });
  for (const std::string& line : lines) fmt::print("{}", line);
}

}  // namespace
}  // namespace warpmark

int main(int argc, char** argv) {
  using namespace warpmark;
  try {
    if (argc != 4) throw UsageError("usage: estimate-collect DB RUN GPU");
    const Store store(argv[1], Store::Access::read_only);
    const std::vector<Run> runs = store.find_runs(argv[2]);
    if (runs.empty()) throw UsageError(fmt::format("there is no run '{}'", argv[2]));
    const Worker worker;
    for (const Run& run : runs) collect(run, store, load_gpu_spec(argv[3]), worker);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
