warpmark_library(results
  SOURCES agreement.cpp agreement_output.cpp attempt_rows.cpp baseline_times.cpp bootstrap.cpp
          database_file.cpp export.cpp export_rows.cpp export_run_folders.cpp import.cpp
          import_leaderboard.cpp import_run_folders.cpp kernelbench_record.cpp prices.cpp
          protocol_gap.cpp python_data.cpp refinement.cpp run.cpp run_folder.cpp run_rows.cpp
          schema.cpp score.cpp score_cells.cpp score_json.cpp score_table.cpp sqlite.cpp store.cpp
          tally.cpp text_layout.cpp text_rows.cpp trajectory.cpp usage.cpp
  PUBLIC warpmark_core
  PRIVATE SQLite::SQLite3)
