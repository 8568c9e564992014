#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "compiler/compiler.h"
#include "evaluator/supervisor/supervisor.h"

namespace warpmark {

// What a confined judge may ask for. No argument is taken as a path. The shared cache gets only
// what confined compilers make of a source, under that source's hash, as for any answer; and one
// note, which only the same problem can read.
class SupervisorServices {
 public:
  // `job` must outlive this.
  SupervisorServices(const Job& job, Workspace workspace);

  // The reply for ask_supervisor. Throws Json::exception for malformed arguments, and UsageError
  // for a request beyond the limits.
  Message serve(const std::string& service, const Json& arguments);

  double compiling_s() const { return compiling_s_; }

 private:
  Json compile(const std::string& service, const Json& arguments);
  Json hand_over(const Built& compiled);
  Json source_line(const Json& arguments) const;
  Json note(const Json& arguments);
  FileDescriptor memory(std::uint64_t size_bytes);
  [[noreturn]] void refuse(const std::string& deed) const;

  const Job& job_;
  Workspace workspace_;
  Compiler compiler_;
  // The names of the folders in Workspace::compiled.
  std::set<std::string> handed_over_;
  int compilations_ = 0;
  double compiling_s_ = 0;
  std::uint64_t memory_bytes_ = 0;
  bool may_leave_note_ = true;
};

}  // namespace warpmark
