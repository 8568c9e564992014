warpmark_library(providers
  SOURCES anthropic_format.cpp api_key.cpp body_secrets.cpp chat_format.cpp code_scan.cpp endpoint.cpp env_file.cpp
          event_stream.cpp extract.cpp folder_provider.cpp gemini_format.cpp http.cpp http_loop.cpp
          presets.cpp provider.cpp python_scan.cpp rate_limit.cpp request_template.cpp
          response_reader.cpp responses_format.cpp retry.cpp server_error.cpp server_json.cpp
          server_provider.cpp
  PUBLIC warpmark_core
  PRIVATE CURL::libcurl)
