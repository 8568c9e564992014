#include "harness/arguments/slurm_options.h"

#include "harness/slurm/division.h"
#include "tests/harness/planning.h"

namespace warpmark::slurm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using SlurmTable = Planning;

TEST_F(SlurmTable, IsReadAsPeopleWriteIt) {
  const Options options = options_from(read_sweep_file(write("s.toml", R"([Slurm]
Partition = ["a", "b"]
gpus = "2"
gpu-type = "h100"
time = 90
tasks = 16
options = ["--mem 32G", "-A lab", "--comment=two words", "--exclusive"]
)"))
                                           .slurm);
  EXPECT_EQ(options.partition, "a,b");
  EXPECT_EQ(options.gpus, 2);
  EXPECT_EQ(options.gpu_type, "h100");
  EXPECT_EQ(options.time_limit, "90");
  EXPECT_EQ(options.tasks, 16);
  EXPECT_THAT(options.extra_arguments,
              ElementsAre("--mem=32G", "-Alab", "--comment=two words", "--exclusive"));
  for (const char* time : {"5:30", "04:00:00", "1-12", "2-00:00:00", "UNLIMITED"}) {
    EXPECT_EQ(checked_time_limit(time), time);
  }
}

TEST_F(SlurmTable, NamesTheLineOfAMistake) {
  const std::string table = minimal + "[slurm]\n";
  EXPECT_THAT(refusal(table + "partiton = 'a'"),
              HasSubstr(":5: partiton: unknown key; the nearest is 'partition'"));
  EXPECT_THAT(refusal(table + "time = '2h'"), HasSubstr(":5: time: give minutes"));
  EXPECT_THAT(refusal(table + "tasks = 0"), HasSubstr("from 1 to 1000"));
  EXPECT_THAT(refusal(table + "options = ['--mem', '32G']"), HasSubstr("as one item"));
  EXPECT_THAT(refusal(table + "options = '--mem=32G --exclusive'"), HasSubstr("of its own"));
  EXPECT_THAT(refusal(table + "options = ['-Jmine']"), HasSubstr("-J would keep Warpmark"));
  EXPECT_THAT(refusal(table + "options = ['--array=0-3']"), HasSubstr("--array would keep"));
  EXPECT_THAT(refusal(table + "samples = 2"), HasSubstr("belongs at the top"));
  EXPECT_THAT(refusal(minimal + "gpus = 2"), HasSubstr("belongs in the [slurm] table"));
  EXPECT_THAT(refusal(minimal + "slurm = true"), HasSubstr("must be a table"));
}

TEST(Division, IsEvenAndSplitsFewProblems) {
  const Division division({"a", "b", "c", "d", "e"}, 8, 4);
  std::vector<int> samples_by_task(4);
  for (int sample = 0; sample < 8; ++sample) {
    for (const char* id : {"a", "b", "c", "d", "e"})
      ++samples_by_task.at(division.task_of(id, sample));
    EXPECT_EQ(division.task_of("c", sample), 2);
  }
  EXPECT_THAT(samples_by_task, testing::Each(10));
  EXPECT_EQ(division.task_of("f", 0), -1);
}

}  // namespace
}  // namespace warpmark::slurm
