#pragma once

#include <gmock/gmock.h>

#include <utility>

#include "core/support/files.h"
#include "harness/sweep/sweep_plan.h"
#include "tests/support/files.h"

namespace warpmark {

// Plans sweeps from files in a folder that is not the current one.
class Planning : public testing::Test {
 protected:
  using Flags = std::vector<std::pair<std::string, std::string>>;

  static GivenValues typed(const Flags& flags) {
    GivenValues given;
    for (const auto& [name, text] : flags) given.add_flag(*find_key(name), text);
    return given;
  }

  std::string write(const std::string& name, const std::string& content) const {
    return write_with_folders(home / name, content);
  }

  SweepPlan plan(const std::string& toml, const Flags& flags = {}) const {
    return plan_sweep(typed(flags), read_sweep_file(write("sweep.toml", toml)));
  }

  std::string refusal(const std::string& toml, const Flags& flags = {}) const {
    try {
      plan(toml, flags);
    } catch (const UsageError& error) {
      EXPECT_THAT(error.what(), testing::Not(testing::HasSubstr("\n")));
      return error.what();
    }
    return "accepted";
  }

  // Two lines, and three with a model.
  const std::string named = "name = 's'\nproblems = '1/19'\n";
  const std::string minimal = named + "model = 'openai:a'\n";
  TemporaryFolder folder;
  const std::filesystem::path home = std::filesystem::canonical(folder.path());
};

}  // namespace warpmark
