warpmark_library(results
  PUBLIC warpmark_core
  PRIVATE SQLite::SQLite3 yaml-cpp::yaml-cpp)

warpmark_share(results/report/page report)
