// Random kernels against the same source compiled for the CPU.

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>
#include <random>
#include <set>

#include "core/support/files.h"
#include "sandbox/processes/process.h"
#include "tests/conformance/kernels.h"
#include "tests/conformance/random_program.h"
#include "tests/emulator/support.h"
#include "tests/support/ptx_compiler.h"

namespace warpmark::conformance {
namespace {

using Words = std::vector<unsigned long long>;
using HostProgram = void (*)(const Words::value_type*, Words::value_type*);
using Library = std::unique_ptr<void, int (*)(void*)>;

constexpr unsigned program_count = 40;

Library compile_for_host(const std::string& source) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "programs.cpp";
  write_file(path, source);
  Process compiler({.arguments = {WARPMARK_HOST_COMPILER, "-std=c++20", "-w", "-ffp-contract=off",
                                  "-shared", "-fPIC", path, "-o", path + ".so"},
                    .environment = {"PATH=/usr/bin:/bin"},
                    .output = STDERR_FILENO});
  const auto status = compiler.wait(Deadline::after_seconds(300));
  if (!status || !status->succeeded()) throw std::runtime_error("the host's compiler failed");
  Library library(dlopen((path + ".so").c_str(), RTLD_NOW), dlclose);
  if (!library) throw std::runtime_error(dlerror());
  return library;
}

// --gtest_random_seed=N tries other programs.
TEST(RandomPrograms, GiveWhatTheCpuGives) {
  const unsigned first_seed = GTEST_FLAG_GET(random_seed) * program_count;
  const std::string source = random_programs(first_seed, program_count);
  const Library library = compile_for_host(source);
  const std::string ptx = compile_cuda(source, {"--fmad=false"});
  std::array modules = {emulator::load_module(ptx),
                        emulator::load_module(ptx, emulator::HostVectors::baseline)};
  std::set<Words::value_type> distinct_results;
  for (unsigned seed = first_seed; seed < first_seed + program_count; ++seed) {
    const std::string name = "program_" + std::to_string(seed);
    Words input(random_program_inputs * random_program_threads);
    std::ranges::generate(input, std::mt19937_64(seed));
    Words wanted(random_program_threads);
    const auto on_host = reinterpret_cast<HostProgram>(dlsym(library.get(), name.c_str()));
    ASSERT_NE(on_host, nullptr);
    on_host(input.data(), wanted.data());
    distinct_results.insert(wanted.begin(), wanted.end());
    for (emulator::Module& module : modules) {
      Words found(random_program_threads);
      emulator::TestLaunch({1}, {random_program_threads}).with(input, found).run(module, name);
      ASSERT_EQ(found, wanted) << random_programs(seed, 1);
    }
  }
  // Programs that ignored their inputs would prove little.
  EXPECT_GT(distinct_results.size(), program_count * random_program_threads / 2);
}

}  // namespace
}  // namespace warpmark::conformance
