warpmark_test(core
  SOURCES catalog_test.cpp python_catalog_test.cpp safetensors_test.cpp text_test.cpp values_test.cpp
  PRIVATE warpmark_core)
