#pragma once

// The one way to a verdict: a JudgeRequest goes in, and a Judged comes out. `eval`, sweeps and
// `serve` are all clients of a pool, so each gets the same scheduling and the same checks of its
// devices.

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "core/problem/catalog.h"
#include "core/settings/device_info.h"
#include "core/settings/settings.h"
#include "core/verdict/verdict.h"
#include "harness/support/mailbox.h"

namespace warpmark {

// Unless it is `judged`, the verdict is a harness_error whose message says why.
enum class Ending {
  judged,
  // The client has withdrawn the request.
  cancelled,
  // The problem cannot be judged with these settings, so its other answers will fail too.
  faulty_problem,
  // All devices are retired, so the client should stop.
  no_device_left,
};

struct Judged {
  std::string answer;
  Verdict verdict;
  Ending ending = Ending::judged;
  // Nothing if it took none.
  std::optional<DeviceInfo> device;
};

struct JudgeRequest {
  // Lives until `done` has been called or the pool is gone.
  const ProblemFile* problem = nullptr;
  std::string answer;
  Settings settings;
  // Called once, on one of the pool's threads.
  std::function<void(Judged)> done;
  bool was_prompted_at_size = false;
  // Looked at before each stage, when the request's turn has come.
  std::stop_token cancellation;
  // Unless empty, it gets the tensors of a round that fails.
  std::filesystem::path failure_folder;
  // Set by the pool for each stage.
  const DeviceInfo* device = nullptr;
  // For an `evaluate` whose one device stands for several, as a server's does: which one judged.
  std::function<void(const DeviceInfo&)> note_device;
};

// From Judges whose devices are all gone for good.
class NoDeviceLeft : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// How answers are judged. What these throw becomes a harness_error; a UsageError means that the
// problem is faulty.
struct Judges {
  // Gives a verdict only if the answer does not compile.
  std::function<std::optional<Verdict>(const JudgeRequest&)> compile;
  // Compiles too, unless that has been done.
  std::function<Verdict(const JudgeRequest&)> evaluate;
  // Makes the calls under way return soon, with results that mean nothing.
  std::function<void()> abandon;
  // 0 where compiling and running use the same cores, so that a stage of its own gains nothing.
  int compilations_at_once = 0;
  // On each device.
  int evaluations_at_once = 1;
  // At least one, and all of one kind.
  std::vector<DeviceInfo> devices = std::vector<DeviceInfo>(1);
  // Throws unless the device works, by a test in which no answer has a part. Empty where devices
  // cannot fail.
  std::function<void(const DeviceInfo&)> check;
  // Between failed checks: the driver may still be cleaning up after an answer that was killed.
  std::chrono::milliseconds recovery_time{5000};
};

struct DeviceState {
  std::string name;
  // Answers that it is running now.
  int running = 0;
  std::int64_t verdicts = 0;
  // Present once it is retired.
  std::optional<std::string> fault;
};

struct PoolState {
  // Submitted, and not yet done.
  int unfinished = 0;
  int compiling = 0;
  std::vector<DeviceState> devices;

  int working_devices() const;
};

// Compiles answers ahead of the devices, so that none waits for a compiler while another answer is
// ready, and none sees an answer that does not compile. Each device takes the next when it is free.
//
// A verdict against an answer is given only once its device has been seen to work afterwards. A
// device that does not is retired, and those answers are judged on the others.
class JudgePool {
 public:
  // `say` is told of each retirement, on one of the pool's threads.
  explicit JudgePool(Judges judges, std::function<void(const std::string&)> say = {});
  // Abandons the requests that are left. Their `done` may still be called, with any verdict.
  ~JudgePool();
  JudgePool(const JudgePool&) = delete;
  JudgePool& operator=(const JudgePool&) = delete;

  // Any thread may call these.
  void submit(JudgeRequest request);
  PoolState state() const;
  // How many requests keep every stage busy.
  int capacity() const;

 private:
  struct Entry {
    JudgeRequest request;
    Judged result;
    // From a device that was retired.
    bool was_moved = false;
  };

  void compile(const std::stop_token& stop);
  // Returns the entries to move, once the device has failed.
  std::vector<Entry> evaluate_until_failure(std::size_t device, const std::stop_token& stop);
  void evaluate(std::size_t device, Entry& entry);
  // Retires the device if it does not.
  bool still_works(std::size_t device, const std::stop_token& stop);
  void hand_over(std::vector<Entry> entries, const std::stop_token& stop);
  // Finishes an entry that was cancelled or that no device is left for.
  bool turns_away(Entry& entry);
  void finish(Entry& entry);

  Judges judges_;
  std::function<void(const std::string&)> say_;
  Mailbox<Entry> to_compile_;
  Mailbox<Entry> to_evaluate_;
  mutable std::mutex mutex_;
  PoolState state_;
  std::vector<std::jthread> threads_;
};

// For a client that has one answer, and waits for it. The request's `done` is not used.
Judged judge_one(Judges judges, JudgeRequest request);

}  // namespace warpmark
