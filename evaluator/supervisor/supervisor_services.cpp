#include "evaluator/supervisor/supervisor_services.h"

#include <fmt/format.h>

#include "core/support/errors.h"
#include "core/support/files.h"
#include "core/support/hash.h"
#include "device/memory/memory_file.h"
#include "sandbox/folders/cache_entry.h"
#include "sandbox/processes/usage.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

// An answer's 32 extensions, and the built-in problems that a Python problem is compared with.
constexpr int max_compilations = 100;
constexpr std::size_t max_request_bytes = 5 << 20;
constexpr std::size_t max_stack_frames = 256;
constexpr const char* note_file = "note";

}  // namespace

SupervisorServices::SupervisorServices(const Job& job, Workspace workspace)
    : job_(job), workspace_(std::move(workspace)), compiler_(job.cache_folder) {}

void SupervisorServices::refuse(const std::string& deed) const {
  throw UsageError(fmt::format("problem {} {}", job_.problem.id, deed));
}

Message SupervisorServices::serve(const std::string& service, const Json& arguments) {
  if (dump_json(arguments).size() > max_request_bytes) refuse("makes a request that is too large");
  Message reply;
  Json& result = reply.body["result"];
  if (service == "answer") {
    may_leave_note_ = false;
    result = job_.answer;
  } else if (service == "memory") {
    reply.descriptors.push_back(memory(arguments.at("size_bytes")));
  } else if (service == "note") {
    result = note(arguments);
  } else if (service == "source_line") {
    result = source_line(arguments);
  } else {
    if (++compilations_ > max_compilations) refuse("compiles too many files");
    const double earlier_s = children_cpu_s();
    try {
      result = compile(service, arguments);
    } catch (const UsageError& error) {
      reply.body["usage_error"] = error.what();
    }
    compiling_s_ += children_cpu_s() - earlier_s;
  }
  return reply;
}

Json SupervisorServices::compile(const std::string& service, const Json& arguments) {
  const int capability = job_.gpu.compute_capability;
  if (service == "compile_answer") {
    return hand_over(
        compiler_.compile_answer(arguments.at("source"), arguments.at("problem"), capability));
  }
  if (service == "compile_extension") {
    return hand_over(compiler_.compile_extension(arguments, capability));
  }
  if (service == "compile_check_kernels") {
    return hand_over(compiler_.compile_check_kernels(capability));
  }
  if (service != "compile_problem") refuse("makes an unknown request");
  const ProblemFile problem = sent_problem(arguments.at("source"), Language::cpp,
                                           arguments.at("id"), arguments.at("file_name"));
  return hand_over(compiler_.compile_problem(problem).parent_path());
}

Json SupervisorServices::hand_over(const Built& compiled) {
  if (const auto* failure = std::get_if<Verdict>(&compiled)) return {{"failure", *failure}};
  const auto& entry = std::get<fs::path>(compiled);
  const fs::path copy = workspace_.compiled() / entry.filename();
  if (handed_over_.insert(entry.filename()).second) {
    fs::create_directory(copy);
    for (const auto& file : fs::directory_iterator(entry)) {
      if (!fs::is_regular_file(file.symlink_status())) continue;
      fs::copy_file(file, copy / file.path().filename());
    }
  }
  return {{"folder", copy}};
}

Json SupervisorServices::source_line(const Json& arguments) const {
  const std::string entry = arguments.at("entry");
  std::vector<std::uintptr_t> offsets = arguments.at("offsets");
  if (!handed_over_.contains(entry)) return {};
  offsets.resize(std::min(offsets.size(), max_stack_frames));
  return or_null(compiler_.source_line(workspace_.compiled() / entry / artifact::host_library,
                                       offsets, arguments.at("file_name")));
}

// Gives the note under `key`, having stored `text` if there was none. A judge that has seen an
// answer may leave no note, or the problem's author could read other clients' answers in it.
Json SupervisorServices::note(const Json& arguments) {
  const auto text = optional_field<std::string>(arguments, "text");
  const std::string key = hash_parts({job_.problem.id, job_.problem.path.string(),
                                      job_.problem.source, arguments.at("key").get<std::string>()});
  const fs::path kept = fs::path(job_.cache_folder) / "sent-problems" / key;
  if (text && std::exchange(may_leave_note_, false)) {
    Cache(job_.cache_folder).find_or_build("sent-problems", key, [&](const fs::path& folder) {
      write_file(folder / note_file, *text);
      return true;
    });
  }
  return use_cache_entry(kept) ? Json(read_file(kept / note_file)) : Json();
}

// All that was ever given counts, since nothing shows when it is freed.
FileDescriptor SupervisorServices::memory(std::uint64_t size_bytes) {
  constexpr std::uint64_t least_bytes = 1 << 20;
  const std::uint64_t counted_bytes = std::max(size_bytes, least_bytes);
  if (counted_bytes > answer_memory_bytes() - memory_bytes_) {
    refuse(fmt::format("needs over {} MiB of shared memory", answer_memory_bytes() >> 20));
  }
  memory_bytes_ += counted_bytes;
  return FileDescriptor(create_memory_file(size_bytes));
}

}  // namespace warpmark
