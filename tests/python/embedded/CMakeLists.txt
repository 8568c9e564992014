# Runs the cases in this folder's Python files inside a process like a runner, with no judge.
warpmark_test(embedded_python
  SOURCES embedded_test.cpp
  PRIVATE warpmark_python)
warpmark_export_runtime(embedded_python_test)
