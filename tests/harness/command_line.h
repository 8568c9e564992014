#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>

#include "core/support/files.h"
#include "core/support/json.h"
#include "core/support/locations.h"
#include "sandbox/file_descriptor.h"
#include "sandbox/processes/process.h"
#include "tests/support/processes.h"

namespace warpmark {

struct Printed {
  int exit_status = 0;
  std::string out;
  std::string error;

  Json json() const { return Json::parse(out); }
};

// Runs the real executable, in an empty folder and with next to no environment.
class CommandLine : public testing::Test {
 protected:
  std::unique_ptr<Process> start(const std::string& arguments) {
    const std::string program = helper_program("../bin/warpmark");
    return std::make_unique<Process>(Process::Options{
        .arguments = {"/bin/sh", "-c", "cd \"$1\" && exec \"$0\" " + arguments + " 2>>errors.txt",
                      program, folder.path()},
        .environment = test_environment({"WARPMARK_API_KEY=" + api_key}),
        .output = output.descriptor()});
  }

  Printed warpmark(const std::string& arguments) {
    output = OutputCapture();
    std::filesystem::remove(folder.path() / "errors.txt");
    const int exit_status = start(arguments)->wait(Deadline::never())->code().value();
    return {exit_status, output.head(1 << 20), errors()};
  }

  std::string errors() const {
    const auto file = folder.path() / "errors.txt";
    return std::filesystem::exists(file) ? read_file(file) : "";
  }

  void expect_usage_error(const std::string& arguments, const std::string& message_part) {
    const Printed printed = warpmark(arguments);
    EXPECT_EQ(printed.exit_status, 2) << arguments;
    EXPECT_EQ(printed.out, "") << arguments;
    EXPECT_EQ(std::ranges::count(printed.error, '\n'),
              printed.error.starts_with("Preparing problems\n") ? 2 : 1)
        << printed.error;
    EXPECT_THAT(printed.error, testing::HasSubstr(message_part));
  }

  static std::string example(const std::string& name) {
    return read_file(shared_path("examples/answers") / name);
  }

  const std::string api_key = "sk-test-0123456789";
  TemporaryFolder folder;
  OutputCapture output;
};

// What the example answers must score, however they arrive.
inline void expect_example_scores(const Json& run) {
  EXPECT_EQ(run["complete"], true);
  EXPECT_EQ(run["statuses"]["correct"], 9);
  EXPECT_EQ(run["statuses"]["wrong_output"], 2);
  EXPECT_EQ(run["statuses"]["compile_error"], 1);
  EXPECT_DOUBLE_EQ(run["fast_p"]["0"], 9.0 / 12);
  EXPECT_DOUBLE_EQ(run["levels"]["1"]["fast_p"]["0"], 5.0 / 7);
  EXPECT_DOUBLE_EQ(run["levels"]["2"]["fast_p"]["0"], 2.0 / 3);
  EXPECT_DOUBLE_EQ(run["levels"]["3"]["fast_p"]["0"], 1);
  // Some are faster than the reference and some are not.
  EXPECT_GT(run["fast_p"]["1"], 0);
  EXPECT_LT(run["fast_p"]["1"], run["fast_p"]["0"]);
}

}  // namespace warpmark
