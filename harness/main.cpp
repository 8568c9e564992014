#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <functional>
#include <utility>

#include "core/locations.h"
#include "core/text.h"
#include "harness/commands/commands.h"
#include "harness/commands/exchange.h"
#include "harness/commands/score.h"

namespace warpmark {
namespace {

void add_flags(CLI::App& command, unsigned place, GivenValues& flags) {
  for (const Key& key : all_keys()) {
    if ((key.places & place) == 0) continue;
    const std::string help(key.help);
    const auto give = [&](const std::string& text) { flags.add_flag(key, text); };
    CLI::Option* option = nullptr;
    if (key.type == ValueType::boolean) {
      option = command.add_flag_function(
          key.flag(), [=](std::int64_t count) { give(count > 0 ? "true" : "false"); }, help);
    } else {
      option = command.add_option(key.flag(), help)->type_name(std::string(key.placeholder));
      option->each(give);
      if (key.is_list()) option->take_all();
    }
    if (place == places::shared) option->group("Shared flags");
  }
}

// For the first unknown flag of the command that was chosen.
std::string suggest_flag(const CLI::App& app) {
  if (const auto chosen = app.get_subcommands(); !chosen.empty()) return suggest_flag(*chosen[0]);
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  for (const std::string& word : app.remaining()) {
    if (!word.starts_with("--")) continue;
    return fmt::format("; the nearest flag is {}", nearest_name(split(word, '=')[0], names));
  }
  return "";
}

ExitCode dispatch(int argc, char** argv) {
  CLI::App app("Measures how well language models write GPU kernels.", "warpmark");
  app.set_version_flag("--version", warpmark_version());
  app.footer("Exit status: 0 done, 1 an answer or audit fails, 2 bad usage, 3 incomplete.");
  app.require_subcommand(0, 1);

  GivenValues flags;
  SharedOptions shared;
  std::function<ExitCode()> chosen;
  const auto add_command = [&](CLI::App& parent, const char* name, const char* help,
                               const std::function<ExitCode()>& action) -> CLI::App& {
    CLI::App& command = *parent.add_subcommand(name, help);
    add_flags(command, places::shared, flags);
    command.callback([&chosen, action] { chosen = action; });
    return command;
  };
  // So that they may also come before the command.
  add_flags(app, places::shared, flags);

  add_command(app, "demo", "Judge the example answers and print their scores", [&] {
    require_sandbox(shared);
    return demo_command(shared);
  });
  add_command(app, "doctor", "Say what this machine has and lacks, and how to mend it",
              [&] { return doctor_command(shared); });

  CLI::App& problems =
      *app.add_subcommand("problems", "List, show, audit or run problems")->require_subcommand(1);
  std::string problem = "all";
  std::optional<std::string> prompt;
  constexpr const char* problem_help = "An id such as 1/19, or a problem file";
  constexpr const char* selection_help = "Ids, ranges, levels, files or folders: 1/1-20,2 (all)";
  add_command(problems, "list", "List the problems", [&] {
    return problems_list_command(shared, problem);
  }).add_option("selection,--problems", problem, selection_help);
  std::string shown;
  CLI::App& show = add_command(problems, "show", "Show a problem's source and shapes", [&] {
    // In `show --prompt 1/19`, the flag has taken the problem for its value.
    if (shown.empty() && prompt) shown = std::exchange(*prompt, "");
    if (shown.empty()) throw UsageError("problem is required; see --help");
    if (prompt && prompt->empty()) prompt = PromptVariant().name;
    return problems_show_command(shared, shown, prompt);
  });
  show.add_option("problem", shown, problem_help);
  show.add_option_function<std::string>(
          "--prompt", [&](const std::string& variant) { prompt = variant; },
          "Print the prompt that a model gets (one-shot)")
      ->type_name("VARIANT")
      ->expected(0, 1);

  CLI::App& audit = add_command(
      problems, "audit", "Check that problems tell right from wrong",
      [&] { return problems_audit_command(shared, problem, flags.whole_number<int>("jobs")); });
  audit.add_option("selection,--problems", problem, selection_help);
  audit.add_option("--jobs", "Problems audited at once (each core; 1 on a GPU)")
      ->type_name("N")
      ->each([&](const std::string& text) { flags.add_flag(*find_key("jobs"), text); });

  std::filesystem::path tensors;
  std::filesystem::path outputs;
  CLI::App& reference =
      add_command(problems, "run", "Run a reference on given tensors; --precision may be fp64",
                  [&] { return problems_run_command(shared, problem, tensors, outputs); });
  reference.add_option("problem", problem, problem_help)->required();
  reference
      .add_option("--tensors", tensors, "Inputs by name and weights by key; the rest is drawn")
      ->type_name("IN.safetensors");
  reference.add_option("--out", outputs, "Gets `output`, or `output.0` and so on")
      ->type_name("OUT.safetensors")
      ->required();

  std::string answer;
  std::filesystem::path failure_folder;
  bool with_profile = false;
  CLI::App& eval = add_command(app, "eval", "Judge one answer; nothing is stored", [&] {
    require_sandbox(shared);
    return eval_command(shared, problem, answer, failure_folder, with_profile);
  });
  eval.add_option("problem", problem, problem_help)->required();
  eval.add_option("answer", answer, "A CUDA or Python file, or a model's whole reply")->required();
  eval.add_option("--save-failure", failure_folder, "Write a failing round's tensors there")
      ->type_name("DIR");
  eval.add_flag("--profile", with_profile, "Say where a correct answer's time goes, and why");

  std::optional<std::string> sweep_file;
  CLI::App& run = add_command(app, "run", "Ask models for answers, judge them and store the runs",
                              [&] { return run_command(plan_sweep(flags, sweep_file)); });
  run.add_option("sweep", sweep_file, "A sweep file, which the flags override")
      ->type_name("SWEEP.toml");
  add_flags(run, places::sweep, flags);

  ScoreOptions scoring;
  CLI::App& score = add_command(app, "score", "Print fast_p, pass@k, speedup and cost",
                                [&] { return score_command(shared, scoring); });
  score.add_option("runs,--name", scoring.names, "The runs or sweeps to score (all)");
  score
      .add_option("--k", scoring.ks,
                  "The k of pass@k and fast_p@k (1,5,10,100,1000 and all samples)")
      ->delimiter(',')
      ->allow_extra_args(false);
  score.add_option("--p", scoring.thresholds, "Speedups to beat (0,1,2)")
      ->delimiter(',')
      ->allow_extra_args(false);

  std::string first_run;
  std::string second_run;
  CLI::App& compare =
      add_command(app, "compare", "Show how far two runs' verdicts on the same answers agree",
                  [&] { return compare_command(shared, first_run, second_run); });
  compare.add_option("A", first_run, "A run or a sweep")->required();
  compare.add_option("B", second_run, "Another")->required();

  ImportArguments importing;
  CLI::App& import = add_command(app, "import", "Store a KernelBench run with its own verdicts",
                                 [&] { return import_command(shared, importing); });
  import.add_option("folder", importing.path, "A run folder, its results file, or the leaderboard")
      ->type_name("DIR")
      ->required();
  import.add_option("--name", importing.name, "The run's name (the folder's)")->type_name("NAME");
  import
      .add_option("--baseline-times", importing.baseline_times,
                  "The references' times (the checkout's for that GPU)")
      ->type_name("FILE");
  import.add_option("--level", importing.level, "Read this level alone")->type_name("N");

  ExportArguments exporting;
  CLI::App& exporter =
      add_command(app, "export", "Write a run as a KernelBench folder, JSON Lines or CSV",
                  [&] { return export_command(shared, exporting); });
  exporter.add_option("run,--name", exporting.name, "A run or a sweep")->required();
  exporter
      .add_option("--out", exporting.out,
                  "A new folder or file (the run's name; standard output for jsonl and csv)")
      ->type_name("PATH");
  exporter
      .add_option("--format", exporting.format,
                  "kernelbench, jsonl or csv (by the ending of --out)")
      ->type_name("NAME");

  refuse_empty_flags({argv + 1, argv + argc});
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    app.exit(help);
    return ExitCode::done;
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}{}; see --help", error.what(), suggest_flag(app)));
  }
  if (!chosen) throw UsageError("no command was given; try `warpmark demo`, or see --help");
  shared = shared_options(flags);
  return chosen();
}

}  // namespace
}  // namespace warpmark

int main(int argc, char** argv) {
  using namespace warpmark;
  try {
    const ExitCode code = dispatch(argc, argv);
    if (std::fflush(stdout) != 0) throw_errno("cannot write the result");
    return static_cast<int>(code);
  } catch (const std::exception& error) {
    fmt::print(stderr, "warpmark: {}\n", printable(error.what()));
    const bool is_usage = dynamic_cast<const UsageError*>(&error) != nullptr;
    return static_cast<int>(is_usage ? ExitCode::bad_usage : ExitCode::incomplete);
  }
}
