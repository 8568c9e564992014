#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/problem/audit.h"
#include "core/problem/language.h"
#include "core/problem/problem_description.h"
#include "evaluator/protocol/job.h"
#include "harness/support/python_script.h"

namespace warpmark {

class ForkedChild;

// Where the judge of a built-in problem takes the next job too (see
// evaluator/judge/device_session.h). On the virtual device that saves next to nothing, but it can
// be tested there.
enum class KeptJudges { on_cards, everywhere };

// Where a judge may go silent for only so long once it is on the device, on top of twice the
// timeout. Beyond that the card has hung.
struct SilenceLimit {
  double seconds = 120;
  // For tests.
  bool holds_on_virtual_device = false;
};

// The command line's handle on the workers, where everything that needs LibTorch or CUDA
// happens. Each call has a judge process to itself, so threads may call at once.
class Worker {
 public:
  explicit Worker(KeptJudges kept = KeptJudges::on_cards, SilenceLimit silence = {});
  ~Worker();

  // These throw UsageError for a device or problem that cannot be used.
  DeviceInfo inspect_device(const Settings& settings) const;
  ProblemDescription describe(const ProblemFile& problem, const Settings& settings) const;
  // Checks that the problem fits the device, and that its reference runs and is finite.
  void try_problem(const ProblemFile& problem, const Settings& settings, const GpuSpec& gpu) const;
  Audit audit(const ProblemFile& problem, const Settings& settings, const GpuSpec& gpu) const;
  // `tensors` may be empty.
  FileRun run_reference(const ProblemFile& problem, const Settings& settings, const GpuSpec& gpu,
                        const std::filesystem::path& tensors,
                        const std::filesystem::path& outputs) const;

  // A failure of ours comes back as harness_error; a faulty problem throws UsageError. The last
  // argument says that the prompt named the small size, which is then binding.
  Verdict evaluate(const ProblemFile& problem, const std::string& answer, const Settings& settings,
                   const GpuSpec& gpu, const std::filesystem::path& failure_folder = {},
                   bool was_prompted_at_size = false) const;
  // The probe alone, at the settings' own size. `steps_file`, unless empty, gets the counted work.
  Verdict probe(const ProblemFile& problem, const std::string& answer, const Settings& settings,
                const GpuSpec& gpu, const std::filesystem::path& steps_file = {}) const;
  // Only compiles it, for `evaluate` to find in the cache. Gives a verdict if that fails.
  std::optional<Verdict> compile(const ProblemFile& problem, const std::string& answer,
                                 const Settings& settings, const GpuSpec& gpu) const;

  // Ends every judge and runner. The calls under way fail, and so do all later ones.
  void abandon() const;

 private:
  class Parent;

  // A judge that may still be waiting for another job with these settings.
  struct IdleJudge {
    std::string settings;
    std::unique_ptr<ForkedChild> process;
  };

  // Does it again after a MachineFault.
  JobResult perform(Job job) const;
  JobResult perform_once(const Job& job) const;
  // Its last, after any signs of life. Nothing if the judge has ended without one.
  std::optional<JobReply> reply_of(const ForkedChild& judge, const Job& job,
                                   const Parent& parent) const;
  // Starts it on first use. Shared, since a call may outlast a parent that is replaced.
  std::shared_ptr<const Parent> parent_for(Language language) const;

  // Null if there is none.
  std::unique_ptr<ForkedChild> take_idle_judge(const Settings& settings) const;
  void keep_idle_judge(const Settings& settings, std::unique_ptr<ForkedChild> judge) const;

  std::string cache_;
  KeptJudges kept_;
  SilenceLimit silence_;
  mutable std::mutex mutex_;
  mutable std::map<Language, std::shared_ptr<Parent>> parents_;
  // By device. They end before their parents.
  mutable std::map<std::string, IdleJudge> idle_judges_;
  // By card: how many judges in a row it has held for too long.
  mutable std::map<std::string, int> hangs_;
  mutable bool is_abandoned_ = false;
};

}  // namespace warpmark
