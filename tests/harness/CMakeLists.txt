warpmark_test(harness
  SOURCES budget_test.cpp commands_test.cpp containment_test.cpp coordinator_test.cpp
          database_rows.cpp exchange_test.cpp feedback_test.cpp gated_models.cpp
          problem_commands_test.cpp prompt_test.cpp python_commands_test.cpp python_prompt_test.cpp
          real_model_test.cpp refinement_prompt_test.cpp resume_test.cpp sweep_file_test.cpp
          sweep_plan_test.cpp sweep_test.cpp
  PRIVATE warpmark_chat_server warpmark_harness
  DEPENDS warpmark)
