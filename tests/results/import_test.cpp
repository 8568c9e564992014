#include <cmath>

#include "results/exchange/kernelbench_record.h"
#include "results/exchange/run_folder.h"
#include "results/score/score_json.h"
#include "results/score/score_table.h"
#include "tests/results/run_folders.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

class Importing : public RunFolders {
 protected:
  void expect_refusal(const std::string& part, const ImportOptions& options = {}) {
    EXPECT_THAT([&] { read_import(run, options); }, ThrowsMessage<UsageError>(HasSubstr(part)));
  }
};

TEST_F(Importing, ReadsTheThreeDialectsAlike) {
  put_baseline("here", "Test GPU", 3);
  put_baseline("elsewhere", "Another GPU", 100);
  const std::vector<std::tuple<Json, std::string, Protocol>> dialects{
      {{{"1", Json::array({passed(2)})}, {"2", Json::array({mismatch})}},
       "kernelbench",
       Protocol::kernelbench},
      {{{"1", passed(2)}, {"2", mismatch}}, "kernelbench-v0", Protocol::kernelbench_v0},
      {{{"1_0", passed(2)}, {"2_0", mismatch}}, "kernelbench-verified", Protocol::kernelbench}};
  for (const auto& [results, format, protocol] : dialects) {
    put_results(results);
    const auto stored = imported(run);
    EXPECT_EQ(stored.spec.origin->format, format);
    EXPECT_EQ(stored.spec.settings.protocol, protocol);
    EXPECT_EQ(stored.spec.problems.at(1),
              (RunProblem{"1/2", 1, "Scale", "# level1/2_Scale.py", "", Language::python}));
    EXPECT_EQ(verdict_of(stored, "1/1").timing, (Timing{TimingSource::imported, {3000}, {2000}}));
    const Judgement wrong = store.attempt({stored.id, "1/2"}).judgement.value();
    EXPECT_EQ(wrong.verdict, (Verdict{Status::wrong_output, "Output mismatch, by up to 1.5"}));
    EXPECT_EQ(wrong.answer, "scaling");
    EXPECT_EQ(Json::parse(wrong.record), mismatch);
  }
  EXPECT_EQ(imported(run, {.protocol = Protocol::kernelbench_v0}).spec.settings.protocol,
            Protocol::kernelbench_v0);
}

TEST(KernelBenchRecords, AreClassedByWhatHappenedAndNotByTheirKey) {
  const std::string cast =
      "Expected tensor for argument #1 'indices' to have one of the following scalar types: Long";
  const std::vector<std::pair<Json, Status>> cases{
      {{{"compilation_error", "invalid syntax"}}, Status::compile_error},
      {{{"compilation_error",
         "Error building extension 'e'\nfatal error: block.h: No such file or directory"}},
       Status::compile_error},
      {{{"runtime_error", "CUDA error: no kernel image is available for execution on the device"}},
       Status::harness_error},
      {{{"compilation_error",
         "Error building extension 'e'\nnvcc fatal : Unsupported gpu architecture 'compute_100'"}},
       Status::harness_error},
      {{{"compilation_error",
         "Error building extension 'e'\nc++: fatal error: Killed signal terminated program "
         "cc1plus"}},
       Status::harness_error},
      {{{"runtime_error", "DefaultCPUAllocator: can't allocate memory. (Cannot allocate memory)"}},
       Status::unsupported},
      {{{"runtime_error", "Error building extension 'e'"}}, Status::compile_error},
      {{{"other_error", "error: 'NoneType' object is not callable"}}, Status::compile_error},
      {{{"compilation_error", "Error building extension 'e': No space left on device"}},
       Status::harness_error},
      {{{"compilation_error", "No such file or directory: '/cache/e/lock'"}},
       Status::harness_error},
      {{{"error", "the worker was lost"}}, Status::harness_error},
      {{{"other_error", cast}}, Status::harness_error},
      {{{"runtime_error", cast}, {"runtime_error_traceback", "in the answer"}},
       Status::runtime_error},
      {{{"cuda_error", "CUDA error: an illegal memory access"}}, Status::runtime_error},
      {{{"error", "CUDA error: misaligned address"}}, Status::runtime_error},
      {{{"other_error", "error: name 'math' is not defined"}}, Status::runtime_error},
      {{{"runtime_error", "CUDA out of memory."}}, Status::unsupported},
      {{{"cuda_error", "CUDA error: out of memory"}}, Status::unsupported},
      {{{"runtime_error", "CUDA out of memory."}, {"correctness_issue", "Output mismatch"}},
       Status::wrong_output},
      {{{"error", "Evaluation timed out"}}, Status::timeout},
      {{{"eval_status", "timeout"}}, Status::timeout},
      {{{"error", "Kernel not found for problem 3 sample 0"}}, Status::no_answer}};
  for (const auto& [metadata, status] : cases) {
    for (const bool compiled : {false, true}) {
      EXPECT_EQ(name_of(verdict_of_record(failed(compiled, metadata), 1).status), name_of(status))
          << metadata;
    }
  }
  const std::string log =
      "Error building extension 'e': [1/3] nvcc -O3\nFAILED: cuda.o\ncuda.cu(7): error: no x";
  EXPECT_EQ(verdict_of_record(failed(false, {{"compilation_error", log}}), 1).message,
            "Error building extension 'e'\ncuda.cu(7): error: no x");
  EXPECT_TRUE(
      std::isnan(max_difference_in(failed(true, {{"max_difference", {"1", "nan", "2"}}})).value()));
}

TEST_F(Importing, ScoresACorrectAnswerWithoutABaselineAsCorrectAlone) {
  put_baseline("elsewhere", "Another GPU", 100);
  const RunScore score = score_run(store, imported(run));
  EXPECT_EQ(score.overall.fast_p, (std::map<double, double>{{0, 0.5}, {1, 0}, {2, 0}}));
  EXPECT_EQ(score.overall.fast_p_upper.at(1), 0.5);
  EXPECT_THAT(format_score_table({score}),
              AllOf(HasSubstr("\nimported, size full"), HasSubstr("without a speedup"),
                    Not(HasSubstr("cuda:0"))));
  const Json json = scores_json({score})["runs"][0];
  EXPECT_EQ(json["imported"]["path"], fs::canonical(run).string());
  EXPECT_EQ(json["untimed"], 1);
}

TEST_F(Importing, ChoosesAmongBaselines) {
  put_baseline("here", "Test GPU", 3);
  put_baseline("here", "Test GPU", 1, "baseline_time_torch_compile_inductor_default.json");
  const auto given = put_baseline("elsewhere", "Another GPU", 100);
  Json timed_twice = passed(2);
  timed_twice["ref_runtime"] = 8;
  put_results({{"1", timed_twice}});
  const auto speedup = [&](const ImportOptions& options) {
    return verdict_of(imported(run, options), "1/1").timing.value().speedup();
  };
  EXPECT_EQ(speedup({}), 4);
  EXPECT_EQ(speedup({.baseline = Baseline::compile}), 0.5);
  EXPECT_EQ(speedup({.baseline_times = given}), 50);
  EXPECT_THAT(read_import(run, {.baseline_times = given}).notes,
              testing::Contains(HasSubstr("measured on Another GPU")));
  put_baseline("twin", "Test GPU", 5);
  expect_refusal("choose with --baseline-times");
  expect_refusal("not a file of KernelBench's baseline times",
                 {.baseline_times = run / "eval_results.json"});
}

TEST_F(Importing, TakesTheConfigurationPromptsAndReplies) {
  write_with_folders(
      run / "generation_config.yaml",
      "level: 1\nmodel_name: 'maker/it''s'\nnum_samples: 2\nproblem_ids: None\nprompt_option: "
      "few_shot\n"
      "precision: bf16\nserver_type: local\nsubset: !!python/tuple\n- null\n- null\ntemperature: "
      "0.5 # warm\n");
  write_with_folders(run / "level_1_problem_1_sample_0_prompt.txt", "Add.");
  write_with_folders(run / "level_1_problem_1_sample_0_response.txt", "Here: adding");
  write_with_folders(run / "level_1_problem_1_sample_1_kernel.py", "never judged");
  const auto stored = imported(run);
  EXPECT_EQ(stored.spec.model, "local:maker/it's");
  EXPECT_EQ(stored.spec.generation.temperature, 0.5);
  EXPECT_EQ(stored.spec.prompt.name, "few-shot");
  EXPECT_EQ(stored.spec.settings.precision, Precision::bf16);
  EXPECT_EQ(store.attempt({stored.id, "1/1"}).reply,
            (StoredReply{.prompt = "Add.", .text = "Here: adding", .given_answer = "adding"}));
  const RunScore score = score_run(store, stored);
  EXPECT_EQ(score.overall.problems, 3);
  EXPECT_EQ(score.overall.statuses.at(Status::no_answer), 3);
  EXPECT_EQ(score.overall.pending, 1);
  EXPECT_THAT(format_score_table({score}),
              AllOf(HasSubstr("--answers-from"), Not(HasSubstr("--evaluate-only"))));
}

TEST_F(Importing, LeavesPendingAKernelThatWasWrittenAfterItWasMissed) {
  put_results({{"1", record_of_missing_answer()}, {"10", record_of_missing_answer()}});
  const auto stored = imported(run);
  EXPECT_FALSE(store.attempt({stored.id, "1/1"}).judgement);
  EXPECT_EQ(verdict_of(stored, "1/10").status, Status::no_answer);
}

TEST_F(Importing, KeepsOnlyTheOffsetsOfEachRecord) {
  const std::string record =
      R"({"correctness": false, "runtime": NaN, "metadata": {"log": "\"}"}})";
  write_with_folders(run / "eval_results.json", R"({"1": [)" + record + "]}");
  const RunFolder read = read_run_folder(run / "eval_results.json", 1);
  EXPECT_EQ(read.samples.at({1, 1, 0}).record, std::pair(std::size_t{7}, 7 + record.size()));
  EXPECT_EQ(read.read_sample({1, 1, 0}).record,
            (Json{{"correctness", false}, {"runtime", nullptr}, {"metadata", {{"log", "\"}"}}}}));
}

TEST_F(Importing, ReadsWhatPythonWritesAndJsonForbids) {
  write_with_folders(run / "data.json",
                     "\xEF\xBB\xBF[NaN,\r\n-Infinity, \"NaN \\\" Infinity\\\\\", Infinity]");
  EXPECT_EQ(read_python_json(run / "data.json"),
            Json::array({nullptr, nullptr, "NaN \" Infinity\\", nullptr}));
}

TEST_F(Importing, RefusesResultsCutAtAnyByte) {
  const std::string whole = read_file(run / "eval_results.json");
  for (std::size_t bytes = 0; bytes < whole.size(); ++bytes) {
    write_with_folders(run / "eval_results.json", whole.substr(0, bytes));
    expect_refusal(bytes == 0 ? "eval_results.json is empty" : "eval_results.json is cut short");
  }
}

TEST_F(Importing, NamesWhatIsForeign) {
  Json slow = passed(1);
  slow["runtime"] = "slow";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"<html>", "is not JSON"},
      {std::string(100'000, '['), "nested too deeply"},
      {"[1]", "not an object with a key for each problem"},
      {R"({"accuracy": 1})", "\"accuracy\" is not the number of a problem"},
      {R"({"1": 0.5})", "problem 1 has 0.5 for a result"},
      {R"({"1": {"score": 1}})", "problem 1, sample 0: `compiled` is not true or false"},
      {Json{{"1", slow}}.dump(), "not a number of milliseconds"},
      {Json{{"1", passed(1, -1)}}.dump(), "-1 is not the number of a sample"},
      {Json{{"1", Json::array({passed(1), passed(2)})}}.dump(), "has two results"},
      {Json{{"7", passed(1)}}.dump(), "has problem 1/7, and the checkout does not"}};
  for (const auto& [content, cause] : cases) {
    write_with_folders(run / "eval_results.json", content);
    expect_refusal(cause);
  }
  put_results(Json::parse(R"({"1": [{"sample_id": 0.0, "compiled": true, "correctness": true}]})"));
  write_with_folders(run / "generation_config.yaml", "temperature: warm");
  expect_refusal("generation_config.yaml: `temperature` is \"warm\", not a number");
  write_with_folders(run / "generation_config.yaml", "level: 1\nmodel_na");
  expect_refusal("generation_config.yaml, line 2");
  run = checkout / "KernelBench";
  expect_refusal("is not a KernelBench run");
}

TEST_F(Importing, AsksForWhatTheFolderCannotTell) {
  write_with_folders(run / "level_2_problem_1_sample_0_kernel.py", "both");
  expect_refusal("levels 1, 2; give --level");
  EXPECT_EQ(imported(run, {.level = 1}).spec.problems.size(), 2U);
  fs::remove(run / "eval_results.json");
  EXPECT_EQ(score_run(store, imported(run)).overall.pending, 3);
  fs::rename(run, folder.path() / "moved");
  run = folder.path() / "moved";
  expect_refusal("--kernelbench");
  EXPECT_EQ(imported(run, {.kernelbench = checkout}).spec.problems.size(), 3U);
}

TEST_F(Importing, TwiceChangesNothingAndNeverMixesWithOurRuns) {
  Import import = read_import(run, {});
  EXPECT_TRUE(store.import_sweep(import.runs));
  EXPECT_FALSE(store.import_sweep(read_import(run / "eval_results.json", {}).runs));
  EXPECT_THROW(store.import_sweep(read_import(run, {.protocol = Protocol::strict}).runs),
               UsageError);
  RunSpec ours = import.runs[0].spec;
  ours.origin.reset();
  store.drop_unless_holding_work("trial");
  EXPECT_THAT([&] { store.open_run(ours); }, ThrowsMessage<UsageError>(HasSubstr("was imported")));

  ours.name = ours.sweep = "ours";
  const Judgement foreign{"code", {Status::correct, "", Timing{TimingSource::imported, {1}, {1}}}};
  EXPECT_THROW(store.save_verdict({store.open_run(ours).id, "1/1"}, foreign),
               std::invalid_argument);
  EXPECT_THROW(imported(run, {.name = "ours"}), UsageError);

  import = read_import(run, {.name = "half"});
  import.runs[0].for_each_attempt =
      [all = import.runs[0].for_each_attempt](const AttemptVisitor& visit) {
        all(visit);
        visit({{.problem_id = "1/1", .sample = 9}, StoredReply()});
      };
  EXPECT_THROW(store.import_sweep(import.runs), std::invalid_argument);
  EXPECT_EQ(store.runs().size(), 2U);
}

TEST_F(Importing, ReadsALeaderboardWhoseIdsStartAtZero) {
  const fs::path assets = folder.path() / "site/docs/assets";
  for (const char* name : {"l1_p1.py", "l1_p2.py", "l4_p1.py"})
    write_with_folders(assets / "problems" / name, name);
  const auto entry = [](const char* model, int problem_id) {
    return Json{{"model", model},
                {"level", 1},
                {"problem_id", problem_id},
                {"code", model},
                {"kernel_eval_time", 2},
                {"baseline_torch_time", 6},
                {"baseline_torch_compile_time", 1}};
  };
  write_with_folders(assets / "raw_data.json", Json{entry("a", 0), entry("b", 1)}.dump());
  const auto first = imported(folder.path() / "site", {.name = "board"});
  EXPECT_EQ(first.spec.name, "board/a");
  EXPECT_EQ(first.spec.settings.protocol, Protocol::kernelbench_v0);
  ASSERT_EQ(first.spec.problems.size(), 2U);
  EXPECT_EQ(first.spec.problems[0].source, "l1_p1.py");
  EXPECT_EQ(verdict_of(first, "1/1").timing->speedup(), 3);
  EXPECT_EQ(verdict_of(first, "1/2").status, Status::no_answer);
  EXPECT_EQ(store.attempt({store.find_run("board/b")->id, "1/2"}).judgement->answer, "b");
  EXPECT_EQ(verdict_of(imported(assets, {.baseline = Baseline::compile}), "1/1").timing->speedup(),
            0.5);

  write_with_folders(assets / "raw_data.json", Json{entry("a", 0), entry("b", 2)}.dump());
  run = assets;
  expect_refusal("entry 2: there is no problems/l1_p3.py");
}

}  // namespace
}  // namespace warpmark
