#include "compiler/toolchain/compiler_exit.h"

#include <fmt/format.h>

#include <csignal>
#include <regex>

#include "core/support/lists.h"
#include "core/support/text.h"
#include "sandbox/folders/folder_seal.h"
#include "sandbox/machine_fault.h"

namespace warpmark {
namespace {

bool names_a_line(const std::string& output) {
  static const std::regex place(R"([:(]\d{1,10}\)?: )");
  return std::regex_search(output, place);
}

// A source can print a driver's words, but only inside a diagnostic, and that names a line.
bool has_killed_subprocess(const CommandResult& result) {
  // nvcc starts its tools through a shell, which adds the signal to this.
  constexpr int shell_status = 128;
  const int code = result.status ? result.status->code().value_or(0) : 0;
  if (code == shell_status + SIGKILL || code == shell_status + SIGTERM) return true;
  if (!lost_a_subprocess(result)) return false;
  static const std::regex report(
      R"(\S+ *(error *)?: (error: unable to execute command: (Killed|Terminated))"
      R"(|fatal error: ((Killed|Terminated) signal terminated|ld terminated with signal (9|15) ).*)"
      R"(|'\w+' died due to signal (9|15) .*))");
  return std::regex_match(truncate_text(first_line(result.output), 200), report) &&
         !names_a_line(result.output);
}

}  // namespace

CommandResult run_compiler(const std::vector<std::string>& arguments,
                           const std::filesystem::path& folder, const Confinement& confinement,
                           double timeout_s) {
  const std::string inputs = seal_of(folder);
  CommandResult result = run_confined(arguments, folder, confinement, timeout_s);
  // Such a failure is rare, and may be of a temporary file. It counts if it happens again.
  if (result.status && !result.succeeded() && !names_a_line(result.output)) {
    result = run_confined(arguments, folder, confinement, timeout_s);
  }
  if (!matches_seal(folder, inputs)) {
    throw MachineFault(fmt::format("a file in {} changed under a compiler", folder.string()));
  }
  throw_if_machine_failed(result);
  return result;
}

bool lost_a_subprocess(const CommandResult& result) {
  return mentions(result.output, {" signal terminated program ", "terminated with signal",
                                  "failed due to signal", "died due to signal"});
}

bool is_repeatable(const CommandResult& result) {
  return result.succeeded() ||
         (result.status && result.status->code() == 1 && !lost_a_subprocess(result));
}

void throw_if_machine_failed(const CommandResult& result) {
  if (has_killed_subprocess(result)) {
    throw MachineFault(
        fmt::format("a compiler was killed from outside: {}", first_line(result.output)));
  }
  constexpr int loader_failed_status = 127;
  if (result.status && result.status->code() == loader_failed_status) {
    throw std::runtime_error(fmt::format("a compiler cannot start: {}", first_line(result.output)));
  }
}

}  // namespace warpmark
