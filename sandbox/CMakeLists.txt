warpmark_library(sandbox
  SOURCES cache_entry.cpp cache_limit.cpp channel.cpp confinement.cpp deadline.cpp
          file_descriptor.cpp folder_seal.cpp
          fork_server.cpp jobs.cpp landlock.cpp namespaces.cpp process.cpp scratch_folder.cpp
          sent_problem.cpp supervisor_link.cpp system_call_filter.cpp usage.cpp work_clock.cpp
  PUBLIC warpmark_core
  PRIVATE Seccomp::seccomp)

warpmark_program(warpmark-confine "${WARPMARK_LIBEXEC_DIR}"
  SOURCES confine_main.cpp PRIVATE warpmark_sandbox)
