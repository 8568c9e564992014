warpmark_library(harness
  SOURCES interruption.cpp arguments/device_list.cpp arguments/given_values.cpp arguments/keys.cpp
          arguments/options.cpp arguments/run_names.cpp arguments/toml_file.cpp commands/audit.cpp
          commands/cache.cpp commands/commands.cpp commands/compare.cpp commands/demo.cpp
          commands/doctor.cpp commands/eval.cpp commands/export.cpp commands/import.cpp
          commands/merge.cpp commands/problems.cpp commands/report.cpp commands/run.cpp
          commands/run_end.cpp commands/score.cpp commands/serve.cpp commands/show.cpp
          judging/cases.cpp judging/swapped_sizes.cpp
          judging/devices.cpp judging/judge_pool.cpp judging/judging.cpp judging/python_script.cpp
          judging/reward.cpp judging/site.cpp judging/worker.cpp output/line_diff.cpp
          output/profile_text.cpp output/progress.cpp output/repeat_command.cpp
          output/run_overview.cpp output/transcript.cpp output/verdict_json.cpp
          output/verdict_text.cpp prompting/checkout_prompt.cpp prompting/excerpts.cpp
          prompting/feedback.cpp prompting/findings_text.cpp prompting/prompt.cpp
          prompting/prompt_template.cpp prompting/redaction.cpp prompting/refinement_prompt.cpp
          remote/connection.cpp remote/remote_site.cpp service/access.cpp service/batches.cpp
          service/evaluation.cpp service/fields.cpp service/http_server.cpp service/metrics.cpp
          service/protocol.cpp service/queue.cpp service/service.cpp service/subjects.cpp
          slurm/division.cpp slurm/options.cpp slurm/run.cpp slurm/scheduler.cpp
          slurm/submission.cpp slurm/submit.cpp slurm/task.cpp slurm/watch.cpp sweep/budget.cpp
          sweep/dry_run.cpp sweep/planned_models.cpp sweep/preparation.cpp sweep/stored_answers.cpp
          sweep/stored_turns.cpp sweep/sweep.cpp sweep/sweep_display.cpp sweep/sweep_file.cpp
          sweep/sweep_ledger.cpp sweep/sweep_lock.cpp sweep/sweep_order.cpp sweep/sweep_plan.cpp
          sweep/sweep_specs.cpp
  PUBLIC warpmark_providers warpmark_results warpmark_sandbox
  PRIVATE indicators::indicators pantor::inja CLI11::CLI11 tomlplusplus::tomlplusplus)

target_link_libraries(warpmark_harness PRIVATE Httplib::headers OpenSSL::Crypto)
# Optimising httplib.h takes longer than all else here, and gains nothing beside a verdict.
set_source_files_properties(service/http_server.cpp PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -O0
  COMPILE_DEFINITIONS CPPHTTPLIB_LISTEN_BACKLOG=4096)

warpmark_program(warpmark "${WARPMARK_BIN_DIR}"
  SOURCES main.cpp arguments/parser.cpp PRIVATE warpmark_harness CLI11::CLI11)
# CLI11 is slow to optimise, and runs once.
target_compile_options(warpmark PRIVATE -O0)
add_dependencies(warpmark warpmark-worker)

warpmark_share(harness/prompts prompts)
warpmark_share(examples examples)
warpmark_share(harness/service/openapi.json openapi.json)
