#include "compiler/nvcc/nvcc.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/toolchain/compiler_exit.h"
#include "core/support/files.h"
#include "core/support/hash.h"
#include "core/support/nvcc_location.h"
#include "core/support/text.h"
#include "sandbox/machine_fault.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

constexpr double trial_timeout_s = 120;
// Holds nvcc's version if the trial passed.
constexpr const char* version_file = "version.txt";
// Holds what nvcc said, for whoever wonders why it is not used.
constexpr const char* log_file = "log.txt";

// Our own compiler is often a clang that is newer than nvcc knows, so g++ comes first.
std::vector<fs::path> host_compilers_for(const fs::path& nvcc, const Toolchain& toolchain) {
  constexpr int oldest_gcc = 11;
  constexpr int newest_gcc = 20;
  std::vector<fs::path> places;
  if (!toolchain.is_clang()) places.emplace_back(toolchain.host_compiler);
  places.insert(places.end(), {nvcc.parent_path() / "x86_64-conda-linux-gnu-g++", "/usr/bin/g++"});
  for (int major = newest_gcc; major >= oldest_gcc; --major) {
    places.emplace_back(fmt::format("/usr/bin/g++-{}", major));
  }
  if (toolchain.is_clang()) places.emplace_back(toolchain.host_compiler);
  std::erase_if(places, [](const fs::path& place) { return !fs::is_regular_file(place); });
  return places;
}

// Stands for the program's bytes, which are too many to read for each answer.
std::string identity_of(const fs::path& program) {
  return fmt::format("{} {} {}", program.string(), fs::file_size(program),
                     fs::last_write_time(program).time_since_epoch().count());
}

// What follows `label` in `text`, up to the end of that line.
std::string rest_of_line(std::string_view text, std::string_view label) {
  const std::size_t found = text.find(label);
  if (found == std::string_view::npos) return {};
  return std::string(trim(first_line(text.substr(found + label.size()))));
}

std::string trial_source(const Toolchain& toolchain) {
  const std::string header = read_file(toolchain.cuda_include_folder + "/cuda_runtime_api.h");
  return fmt::format(
      "#include <concepts>\n"
      "static_assert(CUDART_VERSION / 1000 == {} / 1000, \"Warpmark has another CUDA\");\n"
      "template <std::floating_point T> __global__ void trial(T* y) {{ *y = expf(*y); }}\n"
      "void launch(float* y) {{ trial<<<1, 1>>>(y); }}\n",
      rest_of_line(header, "#define CUDART_VERSION"));
}

}  // namespace

Nvcc::Nvcc(const Toolchain& toolchain, fs::path program, fs::path host_compiler)
    : program_(std::move(program)),
      host_compiler_(std::move(host_compiler)),
      confinement_(toolchain.confinement()),
      fingerprint_(hash_parts({identity_of(program_), identity_of(host_compiler_)})) {
  allow_reading_installation(confinement_, program_);
  allow_reading_installation(confinement_, host_compiler_);
}

std::optional<Nvcc> Nvcc::find(const Toolchain& toolchain, const Cache& cache,
                               int compute_capability) {
  for (const fs::path& program : nvcc_candidates()) {
    for (const fs::path& host_compiler : host_compilers_for(program, toolchain)) {
      Nvcc nvcc(toolchain, program, host_compiler);
      if (nvcc.passes_trial(toolchain, cache, compute_capability)) return nvcc;
    }
  }
  return std::nullopt;
}

bool Nvcc::passes_trial(const Toolchain& toolchain, const Cache& cache, int compute_capability) {
  const std::string source = trial_source(toolchain);
  const std::string architecture = fmt::format("--gpu-architecture=sm_{}", compute_capability);
  const auto build = [&](const fs::path& folder) {
    write_file(folder / "trial.cu", source);
    try {
      const CommandResult result =
          run({"--std=c++20", architecture, "--compile", "trial.cu"}, folder, trial_timeout_s);
      write_file(folder / log_file, result.output);
      if (!result.succeeded()) {
        require_room_to_compile(folder);
        return is_opinion_of_nvcc(result);
      }
      const std::string banner = run({"--version"}, folder, trial_timeout_s).output;
      write_file(folder / version_file, rest_of_line(banner, ", V"));
      return true;
    } catch (const std::system_error&) {
      throw;
    } catch (const MachineFault&) {
      throw;
    } catch (const std::runtime_error&) {
      // It does not even start, as when it is for another processor.
      return false;
    }
  };
  const auto folder =
      cache.find_or_build("nvcc-trials", hash_parts({fingerprint_, source, architecture}), build);
  if (!folder || !fs::exists(*folder / version_file)) return false;
  version_ = read_file(*folder / version_file);
  return true;
}

std::string Nvcc::description() const {
  return fmt::format("{}, with {}", version_, host_compiler_.filename().string());
}

CommandResult Nvcc::run(const std::vector<std::string>& arguments, const fs::path& folder,
                        double timeout_s) const {
  std::vector<std::string> command{program_, "--compiler-bindir", host_compiler_};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run_compiler(command, folder, confinement_, timeout_s);
}

bool is_opinion_of_nvcc(const CommandResult& result) {
  // A shell reports a program that is missing, or was killed, from here up; ptxas refuses with 255.
  constexpr int first_status_of_shell = 126;
  constexpr int ptxas_status = 255;
  const std::optional<int> code = result.status ? result.status->code() : std::nullopt;
  return code && (*code < first_status_of_shell || *code == ptxas_status) &&
         !lost_a_subprocess(result);
}

}  // namespace warpmark
