#include "bench/emulator/oclgrind.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <stdexcept>

#include "core/support/files.h"

namespace warpmark::bench {
namespace {

std::optional<double> cpu_s_of(std::vector<std::string> command, const std::string& output_file) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output_file.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return std::nullopt;
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) != child || status != 0) {
    throw std::runtime_error(command.front() + " failed");
  }
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
}

// From lines such as "  out[3] = 0.5".
std::vector<float> read_dump(const std::string& file) {
  std::vector<float> values;
  std::ifstream dump(file);
  for (std::string line; std::getline(dump, line);) {
    const std::size_t equals = line.find("] = ");
    if (equals != std::string::npos) values.push_back(std::stof(line.substr(equals + 4)));
  }
  return values;
}

}  // namespace

std::optional<OclgrindRun> run_in_oclgrind(const Workload& workload, int n,
                                           std::span<const float> a, std::span<const float> b) {
  const TemporaryFolder folder;
  const auto file = [&](const char* name) { return (folder.path() / name).string(); };
  std::ofstream(file("k.cl")) << as_opencl(workload);
  const Shape shape = workload.shape(n);
  const auto run = [&](emulator::Dim3 grid) {
    std::ofstream(file("k.sim")) << fmt::format(
        "{}\nk\n{} {} 1\n{} {} 1\n<size={}>\n{}\n<size={}>\n{}\n<size={} fill=0 "
        "dump>\n<size=4>\n{}\n",
        file("k.cl"), grid.x * shape.block.x, grid.y * shape.block.y, shape.block.x, shape.block.y,
        a.size_bytes(), fmt::join(a, "\n"), b.size_bytes(), fmt::join(b, "\n"),
        shape.output_count * sizeof(float), n);
    return cpu_s_of({"oclgrind-kernel", "--data-races", "--num-threads", "1", file("k.sim")},
                    file("dump"));
  };
  const std::optional<double> overhead_s = run({});
  if (!overhead_s) return std::nullopt;
  const double whole_s = run(shape.grid).value();
  return OclgrindRun{whole_s - *overhead_s, read_dump(file("dump"))};
}

}  // namespace warpmark::bench
