#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <functional>

#include "core/locations.h"
#include "core/text.h"
#include "harness/commands/commands.h"

namespace warpmark {
namespace {

// Unlike CLI::Range, this refuses NaN, and says what is wanted in a few words.
CLI::Validator between(double lowest, double highest) {
  const auto check = [=](const std::string& text) {
    double value = NAN;
    const bool is_valid =
        CLI::detail::lexical_cast(text, value) && value >= lowest && value <= highest;
    return is_valid ? "" : fmt::format("'{}' is not a number from {} to {}", text, lowest, highest);
  };
  return {check, ""};
}

void add_shared_flags(CLI::App& command, SharedOptions& options) {
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    return command.add_option(flag, value, help)->type_name(type)->group("Shared flags");
  };
  command.add_flag("--json", options.json, "Print the result as JSON")->group("Shared flags");
  add("--db", options.database, "FILE", "The database of runs (warpmark.db)");
  add("--device", options.device, "NAME", "auto (default), virtual or cuda:N");
  add("--size", options.size, "NAME", "small or full (full on a GPU, small otherwise)");
  add("--dim", options.dims, "NAME=VALUE", "Set a dimension; may be repeated")
      ->allow_extra_args(false);
  add("--protocol", options.protocol, "NAME", "strict (default), kernelbench or kernelbench-v0");
  add("--precision", options.precision, "NAME", "fp32 (default), tf32, fp16 or bf16");
  add("--gpu", options.gpu, "NAME", "The GPU that the virtual device stands for (H100)");
  add("--seed", options.seed, "N", "The secret behind all inputs and weights (random)")
      ->check(between(0, 0x1p64));
  add("--timeout", options.timeout_s, "SECONDS", "For all the calls of one answer (60)")
      ->check(between(0.001, 1e6));
  command
      .add_flag("--allow-unconfined", options.allow_unconfined,
                "Run answers even where the kernel offers no sandbox")
      ->group("Shared flags");
}

void add_run_flags(CLI::App& run, RunOptions& options) {
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    return run.add_option(flag, value, help)->type_name(type);
  };
  add("--name", options.name, "NAME", "The run's name; an existing run is resumed")->required();
  add("--model", options.model, "PROVIDER:MODEL", "openai-compatible:MODEL or dir:FOLDER");
  add("--problems", options.problems, "LIST",
      "Ids, ranges, levels, files or folders: 1/1-20,2 or all");
  add("--base-url", options.provider.base_url, "URL", "The server; /chat/completions is added");
  add("--samples", options.samples, "K", "Answers for each problem (1)")->check(between(1, 1e6));
  add("--temperature", options.provider.generation.temperature, "T", "(the server's default)")
      ->check(between(0, 100));
  add("--max-tokens", options.provider.generation.max_tokens, "N", "(the server's default)")
      ->check(between(1, 1e9));
  add("--answers-from", options.answers_from, "RUN",
      "Judge that run's replies again, with no model")
      ->excludes("--model", "--base-url", "--samples", "--temperature", "--max-tokens");
  add("--concurrency", options.concurrency, "N", "Requests to the model at once (8)")
      ->check(between(1, 256));
  add("--jobs", options.jobs, "N", "Answers judged at once (each core; 1 on a GPU)")
      ->check(between(1, 256));
}

ExitCode dispatch(int argc, char** argv) {
  CLI::App app("Measures how well language models write GPU kernels.", "warpmark");
  app.set_version_flag("--version", warpmark_version());
  app.footer("Exit status: 0 done, 1 an answer or audit fails, 2 bad usage, 3 incomplete.");
  app.require_subcommand(0, 1);

  SharedOptions shared;
  std::function<ExitCode()> chosen;
  const auto add_command = [&](CLI::App& parent, const char* name, const char* help,
                               const std::function<ExitCode()>& action) -> CLI::App& {
    CLI::App& command = *parent.add_subcommand(name, help);
    add_shared_flags(command, shared);
    command.callback([&chosen, action] { chosen = action; });
    return command;
  };
  // So that they may also come before the command.
  add_shared_flags(app, shared);

  add_command(app, "demo", "Judge the example answers and print their scores", [&] {
    require_sandbox(shared);
    return demo_command(shared);
  });
  add_command(app, "doctor", "Say what this machine has and lacks, and how to mend it",
              [&] { return doctor_command(shared); });

  CLI::App& problems =
      *app.add_subcommand("problems", "List, show, audit or run problems")->require_subcommand(1);
  std::string problem = "all";
  bool prompt_only = false;
  constexpr const char* problem_help = "An id such as 1/19, or a problem file";
  constexpr const char* selection_help = "Ids, ranges, levels, files or folders: 1/1-20,2 (all)";
  add_command(problems, "list", "List the problems", [&] {
    return problems_list_command(shared, problem);
  }).add_option("selection,--problems", problem, selection_help);
  CLI::App& show = add_command(problems, "show", "Show a problem's source and shapes",
                               [&] { return problems_show_command(shared, problem, prompt_only); });
  show.add_option("problem", problem, problem_help)->required();
  show.add_flag("--prompt", prompt_only, "Print the prompt that a model gets");

  std::optional<int> audit_jobs;
  CLI::App& audit =
      add_command(problems, "audit", "Check that problems tell right from wrong",
                  [&] { return problems_audit_command(shared, problem, audit_jobs); });
  audit.add_option("selection,--problems", problem, selection_help);
  audit.add_option("--jobs", audit_jobs, "Problems audited at once (each core; 1 on a GPU)")
      ->type_name("N")
      ->check(between(1, 256));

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
  eval.add_option("answer", answer, "A CUDA file, or a model's whole reply")->required();
  eval.add_option("--save-failure", failure_folder, "Write a failing round's tensors there")
      ->type_name("DIR");
  eval.add_flag("--profile", with_profile, "Say where a correct answer's time goes, and why");

  RunOptions run;
  add_run_flags(add_command(app, "run", "Ask a model for answers, judge them and store the run",
                            [&] {
                              require_sandbox(shared);
                              return run_command(shared, run);
                            }),
                run);

  std::vector<std::string> names;
  std::vector<double> thresholds = default_thresholds();
  CLI::App& score = add_command(app, "score", "Print fast_p by level",
                                [&] { return score_command(shared, names, thresholds); });
  score.add_option("runs,--name", names, "The runs to score (all)");
  score.add_option("--p", thresholds, "Speedups to beat (0,1,2)")
      ->delimiter(',')
      ->allow_extra_args(false);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    app.exit(help);
    return ExitCode::done;
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}; see --help", error.what()));
  }
  if (!chosen) throw UsageError("no command was given; try `warpmark demo`, or see --help");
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
