#pragma once

// A small checkout with a run in it, in KernelBench's layout.

#include <gmock/gmock.h>

#include "core/support/files.h"
#include "core/support/json.h"
#include "results/exchange/import.h"
#include "results/store/store.h"
#include "tests/results/test_store.h"
#include "tests/support/files.h"

namespace warpmark {

inline Json passed(double runtime_ms, int sample = 0) {
  return {{"sample_id", sample},
          {"compiled", true},
          {"correctness", true},
          {"metadata", {{"hardware", "Test GPU"}}},
          {"runtime", runtime_ms}};
}

inline Json failed(bool compiled, const Json& metadata, int sample = 0) {
  return {{"sample_id", sample},
          {"compiled", compiled},
          {"correctness", false},
          {"metadata", metadata},
          {"runtime", -1.0}};
}

class RunFolders : public testing::Test {
 protected:
  RunFolders() {
    for (const char* name :
         {"level1/1_Add.py", "level1/2_Scale.py", "level1/10_Sum.py", "level2/1_Both.py"}) {
      write_with_folders(checkout / "KernelBench" / name, std::string("# ") + name);
    }
    write_with_folders(run / "level_1_problem_1_sample_0_kernel.py", "adding");
    write_with_folders(run / "level_1_problem_2_sample_0_kernel.py", "scaling");
    put_results({{"1", Json::array({passed(2)})}, {"2", Json::array({mismatch})}});
  }

  void put_results(const Json& results) const {
    write_with_folders(run / "eval_results.json", results.dump(4));
  }

  std::filesystem::path put_baseline(const std::string& machine, const std::string& hardware,
                                     double mean_ms,
                                     const std::string& name = "baseline_time_torch.json") const {
    const Json times{{"1_Add.py", {{"mean", mean_ms}, {"hardware", hardware}}},
                     {"2_Scale.py", nullptr}};
    auto path = checkout / "results/timing" / machine / name;
    write_with_folders(path, Json{{"level1", times}}.dump());
    return path;
  }

  // Under a name of its own each time, unless one is given.
  warpmark::Run imported(const std::filesystem::path& path, ImportOptions options = {}) {
    if (options.name.empty()) options.name = "import" + std::to_string(store.runs().size());
    store.import_sweep(read_import(path, options).runs);
    return store.find_runs(options.name).at(0);
  }

  Verdict verdict_of(const warpmark::Run& of, const std::string& problem, int sample = 0) const {
    return store.attempt({of.id, problem, sample}).judgement.value().verdict;
  }

  const Json mismatch = failed(true, {{"correctness_issue", "Output mismatch"},
                                      {"max_difference", {"0.250000", "1.500000"}}});
  TemporaryFolder folder;
  std::filesystem::path checkout = folder.path() / "checkout";
  std::filesystem::path run = checkout / "runs/trial";
  TestStore store{folder.path() / "results.db"};
};

}  // namespace warpmark
