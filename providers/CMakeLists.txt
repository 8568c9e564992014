warpmark_library(providers
  PUBLIC warpmark_core
  PRIVATE CURL::libcurl)
