warpmark_library(harness
  SOURCES budget.cpp checkout_prompt.cpp dry_run.cpp excerpts.cpp feedback.cpp findings_text.cpp
          given_values.cpp interruption.cpp judge_pool.cpp keys.cpp options.cpp planned_models.cpp
          preparation.cpp profile_text.cpp progress.cpp prompt.cpp prompt_template.cpp
          python_script.cpp redaction.cpp refinement_prompt.cpp stored_answers.cpp sweep.cpp
          sweep_display.cpp sweep_file.cpp sweep_ledger.cpp sweep_lock.cpp sweep_plan.cpp
          sweep_specs.cpp toml_file.cpp verdict_text.cpp worker.cpp commands/audit.cpp
          commands/compare.cpp commands/doctor.cpp commands/eval.cpp commands/export.cpp
          commands/import.cpp commands/problems.cpp commands/run.cpp commands/score.cpp
  PUBLIC warpmark_providers warpmark_results warpmark_sandbox
  PRIVATE indicators::indicators pantor::inja CLI11::CLI11 tomlplusplus::tomlplusplus)

warpmark_program(warpmark "${WARPMARK_BIN_DIR}" SOURCES main.cpp PRIVATE warpmark_harness CLI11::CLI11)
add_dependencies(warpmark warpmark-worker)

warpmark_share(harness/prompts prompts)
warpmark_share(examples examples)
