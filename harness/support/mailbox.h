#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>

namespace warpmark {

// A queue between threads.
template <class Item>
class Mailbox {
 public:
  void put(Item item) {
    const std::scoped_lock lock(mutex_);
    items_.push_back(std::move(item));
    filled_.notify_one();
  }

  // Ahead of all the others.
  void put_first(Item item) {
    const std::scoped_lock lock(mutex_);
    items_.push_front(std::move(item));
    filled_.notify_one();
  }

  // The oldest item, or nothing once a stop is requested.
  std::optional<Item> take(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    filled_.wait(lock, stop, [&] { return !items_.empty(); });
    return stop.stop_requested() ? std::nullopt : pop();
  }

  // Without waiting.
  std::optional<Item> take_if_any() {
    const std::scoped_lock lock(mutex_);
    return pop();
  }

  // All that is there, after waiting up to `patience` for the first.
  std::deque<Item> take_all(std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    filled_.wait_for(lock, patience, [&] { return !items_.empty(); });
    return std::exchange(items_, {});
  }

 private:
  std::optional<Item> pop() {
    if (items_.empty()) return std::nullopt;
    std::optional<Item> item = std::move(items_.front());
    items_.pop_front();
    return item;
  }

  std::mutex mutex_;
  std::condition_variable_any filled_;
  std::deque<Item> items_;
};

}  // namespace warpmark
