#include "compiler/plan/build_plan.h"

#include <fmt/ranges.h>

#include "compiler/errors/undefined_functions.h"
#include "compiler/source/binding_text.h"
#include "compiler/source/headers.h"
#include "core/support/files.h"
#include "core/support/hash.h"
#include "core/support/json.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

CommandResult build_both_units(const HostCompiler& host, const HostUnit& cuda, const CppUnit& cpp,
                               const fs::path& folder, double timeout_s) {
  if (cpp.may_share_unit) {
    return host.build_library({cpp.unit.text + cuda.text, cuda.prelude}, folder, timeout_s);
  }
  const std::string object = "main.o";
  CommandResult first = host.build_object(cpp.unit, object, folder, timeout_s);
  if (first.succeeded()) {
    CommandResult second = host.build_library(cuda, folder, timeout_s, {object});
    fs::remove(folder / object);
    return second;
  }
  // So that one round of feedback has the mistakes of both.
  if (first.status && !asks_for_pybind11(first.output)) {
    first.output += host.build_library(cuda, folder, timeout_s).output;
  }
  return first;
}

}  // namespace

std::vector<NamedSource> sources_of(const BuildPlan& plan) {
  std::vector<NamedSource> sources{{plan.cuda_name, plan.cuda_source}};
  if (plan.cpp) sources.insert(sources.begin(), {cpp_sources_name, plan.cpp->source});
  return sources;
}

std::string fingerprint_of(const BuildPlan& plan, const HostCompiler& host) {
  const CppUnit cpp = plan.cpp.value_or(CppUnit());
  return hash_parts(
      {plan.cuda_source, plan.cuda_name, plan.macros, plan.host.text,
       host.fingerprint(plan.host.prelude), cpp.source, cpp.unit.text,
       host.fingerprint(cpp.unit.prelude), cpp.may_share_unit ? "shared" : "apart",
       fmt::format("{} {}", plan.compute_capability, fmt::join(plan.device_options, " "))});
}

CommandResult build_host_library(const HostCompiler& host, const BuildPlan& plan,
                                 const fs::path& folder, double timeout_s) {
  if (!plan.cpp) return host.build_library(plan.host, folder, timeout_s);
  CommandResult result = build_both_units(host, plan.host, *plan.cpp, folder, timeout_s);
  if (result.succeeded() || plan.host.prelude == Prelude::pybind11 ||
      !asks_for_pybind11(result.output)) {
    return result;
  }
  CppUnit cpp = *plan.cpp;
  cpp.unit.prelude = Prelude::pybind11;
  return build_both_units(host, {plan.host.text, Prelude::pybind11}, cpp, folder, timeout_s);
}

std::string find_link_errors(const BuildPlan& plan, const fs::path& folder) {
  if (!plan.cpp) return {};
  return undefined_function_errors(read_elf_symbols(read_file(folder / artifact::host_library)),
                                   sources_of(plan));
}

std::vector<Finding> read_errors(const BuildPlan& plan, std::string_view log) {
  std::vector<Finding> errors =
      read_errors(replace_all(log, artifact::source, plan.cuda_name), sources_of(plan));
  if (!plan.cpp || std::ranges::count(errors, cpp_sources_name, &Finding::file) == 0) return errors;
  if (plan.cpp->source.find("<<<") != std::string::npos ||
      plan.cpp->source.find("threadIdx") != std::string::npos) {
    errors.push_back(compile_error_at(
        "", 0, "cpp_sources are plain C++: kernels and their launches belong in cuda_sources"));
  }
  return errors;
}

Prelude prelude_for(const Outline& outline) {
  return needs_all_of_libtorch(outline) ? Prelude::all_of_libtorch : Prelude::slim;
}

std::string numbered_as(std::string_view file_name, std::string_view source) {
  // The blank line ends any line splice that the source leaves open.
  return fmt::format("#line 1 {}\n{}\n\n", dump_json(file_name), source);
}

}  // namespace warpmark
