warpmark_test(providers
  SOURCES extract_python_test.cpp extract_test.cpp folder_provider_test.cpp keys_test.cpp
          options_test.cpp retry_test.cpp server_provider_test.cpp vendors_test.cpp wire_format_test.cpp wire_samples.cpp
  PRIVATE warpmark_providers warpmark_chat_server)
