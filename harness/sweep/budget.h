#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "harness/sweep/sweep.h"

namespace warpmark {

// An estimate, on the high side for code.
constexpr std::int64_t estimate_tokens(std::size_t bytes) {
  return static_cast<std::int64_t>((bytes + 2) / 3);
}

// By the server's counts, and by estimates where it gave none. A reply that was cut off then
// counts for all of `max_tokens`, since its reasoning may be hidden.
double cost_of(const StoredReply& reply, const Prices& prices,
               std::optional<std::int64_t> max_tokens = {});

// What a sweep has spent, and whether it can afford another request. A reply's cost is known only
// afterwards, so each request under way holds back the most that it could cost. Threads may
// share it.
class Budget {
 public:
  struct Tariff {
    Prices prices;
    std::optional<std::int64_t> max_tokens;
  };

  // Models are numbered as in `tariffs`.
  Budget(std::optional<double> limit, const std::vector<Tariff>& tariffs);

  // What is now held back for the request, or nothing if it must wait or is never affordable.
  std::optional<double> reserve(std::size_t model, std::size_t prompt_bytes);
  void release(double reserved);
  void spend(std::size_t model, double cost);
  // For a try that gave no reply, and so no counts. Gives whether all that is held back still fits.
  bool lose(double cost);

  // With what was lost.
  double spent() const;
  double lost() const;

 private:
  struct Account {
    Tariff tariff;
    std::optional<double> dearest_reply;
  };

  mutable std::mutex mutex_;
  std::optional<double> limit_;
  std::vector<Account> accounts_;
  double spent_ = 0;
  double lost_ = 0;
  double reserved_ = 0;
  int reservations_ = 0;
};

// With all that the sweep has spent in earlier starts.
std::shared_ptr<Budget> budget_of(const Sweep& sweep, const Store& store);

}  // namespace warpmark
