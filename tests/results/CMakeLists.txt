warpmark_test(results
  SOURCES comparison_test.cpp database_file_test.cpp export_test.cpp import_test.cpp
          intervals_test.cpp merge_test.cpp
          report_test.cpp score_output_test.cpp score_test.cpp store_test.cpp sweep_store_test.cpp
          views_test.cpp
  PRIVATE warpmark_results SQLite::SQLite3)

warpmark_python_test(OldDatabases old_databases_test.py)
