warpmark_library(results
  SOURCES attempt_rows.cpp bootstrap.cpp database_file.cpp prices.cpp protocol_gap.cpp
          refinement.cpp run.cpp run_rows.cpp schema.cpp score.cpp score_cells.cpp score_json.cpp
          score_table.cpp sqlite.cpp store.cpp tally.cpp text_layout.cpp text_rows.cpp
          trajectory.cpp usage.cpp
  PUBLIC warpmark_core
  PRIVATE SQLite::SQLite3)
