warpmark_test(results
  SOURCES database_file_test.cpp export_test.cpp import_test.cpp score_output_test.cpp
          score_test.cpp store_test.cpp sweep_store_test.cpp
  PRIVATE warpmark_results SQLite::SQLite3)
