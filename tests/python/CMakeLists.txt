file(GLOB sources CONFIGURE_DEPENDS *.cpp)
warpmark_test(python
  SOURCES ${sources}
  PRIVATE warpmark_chat_server warpmark_harness
  DEPENDS warpmark)

if(TARGET warpmark_python)
  add_subdirectory(embedded)
endif()
