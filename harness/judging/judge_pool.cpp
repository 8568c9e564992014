#include "harness/judging/judge_pool.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "core/support/errors.h"
#include "core/support/text.h"
#include "sandbox/sent_problem.h"

namespace warpmark {
namespace {

// Enough compiled answers in hand to outlast a stretch of answers that do not compile.
constexpr int compiled_ahead = 64;

// Wrong answers are common and a check costs as much as one, so this many may share a check.
constexpr int max_unconfirmed = 4;

constexpr int checks_before_retiring = 3;

// What a card that is lost or hung looks like. The next answer should not have to find that out.
bool calls_for_check(Status status) {
  return status == Status::runtime_error || status == Status::timeout ||
         status == Status::harness_error || status == Status::unsupported;
}

Judged not_judged(Ending ending, std::string reason) {
  return {.verdict = {Status::harness_error, std::move(reason)}, .ending = ending};
}

// Nothing if the stage gives no verdict.
template <class Stage>
std::optional<Judged> result_of(const Stage& stage, const JudgeRequest& request) {
  try {
    std::optional<Verdict> verdict = stage(request);
    return verdict ? std::optional(Judged{.verdict = std::move(*verdict)}) : std::nullopt;
  } catch (const NoDeviceLeft& error) {
    return not_judged(Ending::no_device_left, error.what());
  } catch (const UsageError& error) {
    return not_judged(Ending::faulty_problem, error.what());
  } catch (const std::exception& error) {
    return Judged{.verdict = {Status::harness_error, error.what()}};
  }
}

void pause(std::chrono::milliseconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
}

}  // namespace

int PoolState::working_devices() const {
  return static_cast<int>(
      std::ranges::count_if(devices, [](const DeviceState& device) { return !device.fault; }));
}

JudgePool::JudgePool(Judges judges, std::function<void(const std::string&)> say)
    : judges_(std::move(judges)), say_(std::move(say)) {
  for (const DeviceInfo& device : judges_.devices) state_.devices.push_back({device.device});
  for (int i = 0; i < judges_.compilations_at_once; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { compile(stop); });
  }
  for (std::size_t device = 0; device < judges_.devices.size(); ++device) {
    for (int i = 0; i < judges_.evaluations_at_once; ++i) {
      threads_.emplace_back([this, device](const std::stop_token& stop) {
        hand_over(evaluate_until_failure(device, stop), stop);
      });
    }
  }
}

JudgePool::~JudgePool() {
  for (std::jthread& thread : threads_) thread.request_stop();
  if (state().unfinished > 0) judges_.abandon();
}

void JudgePool::submit(JudgeRequest request) {
  {
    const std::scoped_lock lock(mutex_);
    ++state_.unfinished;
  }
  (judges_.compilations_at_once > 0 ? to_compile_ : to_evaluate_).put({std::move(request)});
}

PoolState JudgePool::state() const {
  const std::scoped_lock lock(mutex_);
  return state_;
}

int JudgePool::capacity() const {
  const int compiling = judges_.compilations_at_once;
  const int running = judges_.evaluations_at_once * static_cast<int>(judges_.devices.size());
  return running * (judges_.check ? 1 + max_unconfirmed : 2) +
         (compiling > 0 ? compiling + compiled_ahead : 0);
}

void JudgePool::compile(const std::stop_token& stop) {
  const auto count = [this](int change) {
    const std::scoped_lock lock(mutex_);
    state_.compiling += change;
  };
  while (auto entry = to_compile_.take(stop)) {
    if (turns_away(*entry)) continue;
    // Only its kind matters here.
    entry->request.device = &judges_.devices.front();
    count(1);
    auto failure = result_of(judges_.compile, entry->request);
    count(-1);
    if (failure) {
      entry->result = std::move(*failure);
      finish(*entry);
    } else {
      to_evaluate_.put(std::move(*entry));
    }
  }
}

std::vector<JudgePool::Entry> JudgePool::evaluate_until_failure(std::size_t device,
                                                                const std::stop_token& stop) {
  std::vector<Entry> unconfirmed;
  const auto confirm = [&] {
    for (Entry& entry : std::exchange(unconfirmed, {})) finish(entry);
  };
  while (!stop.stop_requested()) {
    // With nothing else to do, the device is checked at once.
    auto next = unconfirmed.empty() ? to_evaluate_.take(stop) : to_evaluate_.take_if_any();
    const bool is_second_try = next && next->was_moved;
    if (next) {
      if (turns_away(*next)) continue;
      Entry& entry = unconfirmed.emplace_back(std::move(*next));
      if (state().devices[device].fault || (is_second_try && !still_works(device, stop))) break;
      evaluate(device, entry);
      const Status status = entry.result.verdict.status;
      // A correct verdict shows that the device works, unless a client wrote the reference too.
      if (!judges_.check || (status == Status::correct && !is_sent(*entry.request.problem))) {
        confirm();
        continue;
      }
      if (!calls_for_check(status) && !is_second_try && std::ssize(unconfirmed) < max_unconfirmed) {
        continue;
      }
    }
    if (still_works(device, stop)) {
      confirm();
      continue;
    }
    // A second device has failed under this answer, and worked just before. Moving it on would let
    // one answer take them all, so its verdict stands.
    if (is_second_try && !stop.stop_requested()) {
      finish(unconfirmed.back());
      unconfirmed.pop_back();
    }
    break;
  }
  return unconfirmed;
}

void JudgePool::evaluate(std::size_t device, Entry& entry) {
  const auto count = [&](int change) {
    const std::scoped_lock lock(mutex_);
    state_.devices[device].running += change;
  };
  entry.request.device = &judges_.devices[device];
  DeviceInfo used = judges_.devices[device];
  entry.request.note_device = [&used](const DeviceInfo& noted) { used = noted; };
  count(1);
  entry.result = result_of(judges_.evaluate, entry.request).value_or(Judged());
  count(-1);
  entry.request.note_device = nullptr;
  entry.result.device = std::move(used);
}

bool JudgePool::still_works(std::size_t device, const std::stop_token& stop) {
  std::string fault;
  for (int attempt = 0; attempt < checks_before_retiring; ++attempt) {
    if (attempt > 0) pause(judges_.recovery_time, stop);
    if (stop.stop_requested()) return false;
    try {
      judges_.check(judges_.devices[device]);
      return !state().devices[device].fault;
    } catch (const std::exception& error) {
      fault = first_line(error.what());
    }
  }
  if (stop.stop_requested()) return false;
  std::unique_lock lock(mutex_);
  const bool is_news = !std::exchange(state_.devices[device].fault, fault);
  const int left = state_.working_devices();
  lock.unlock();
  if (is_news && say_) {
    say_(fmt::format("Retired {}, leaving {} of {}: {}", judges_.devices[device].device, left,
                     judges_.devices.size(), fault));
  }
  return false;
}

void JudgePool::hand_over(std::vector<Entry> entries, const std::stop_token& stop) {
  while (!entries.empty()) {
    entries.back().was_moved = true;
    to_evaluate_.put_first(std::move(entries.back()));
    entries.pop_back();
  }
  if (state().working_devices() > 0) return;
  while (auto entry = to_evaluate_.take(stop)) turns_away(*entry);
}

bool JudgePool::turns_away(Entry& entry) {
  if (entry.request.cancellation.stop_requested()) {
    entry.result = not_judged(Ending::cancelled, "cancelled before it ran");
  } else if (const PoolState now = state(); now.working_devices() == 0) {
    const DeviceState& first = now.devices.front();
    entry.result = not_judged(
        Ending::no_device_left,
        fmt::format("no working device is left ({}: {})", first.name, first.fault.value_or("")));
  } else {
    return false;
  }
  finish(entry);
  return true;
}

void JudgePool::finish(Entry& entry) {
  {
    const std::scoped_lock lock(mutex_);
    --state_.unfinished;
    if (entry.result.device)
      ++state_.devices[entry.request.device - judges_.devices.data()].verdicts;
  }
  entry.result.answer = std::move(entry.request.answer);
  entry.request.done(std::move(entry.result));
}

Judged judge_one(Judges judges, JudgeRequest request) {
  std::promise<Judged> result;
  request.done = [&](Judged judged) { result.set_value(std::move(judged)); };
  JudgePool pool(std::move(judges));
  pool.submit(std::move(request));
  return result.get_future().get();
}

}  // namespace warpmark
