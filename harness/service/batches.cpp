#include "harness/service/batches.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/arguments/options.h"

namespace warpmark::service {
namespace {

constexpr int full_retry_after_s = 10;

Json item_of(const Ticket& ticket, bool is_cancelled) {
  if (!ticket.is_ready()) return {{"state", is_cancelled ? "cancelled" : "pending"}};
  const Conclusion& outcome = ticket.outcome.get();
  if (outcome.status == http::ok) return {{"state", "done"}, {"result", outcome.body}};
  if (outcome.status == http::client_left) return {{"state", "cancelled"}};
  return {{"state", "failed"}, {"code", outcome.status}, {"error", outcome.body.at("error")}};
}

}  // namespace

Json Batches::submit(std::vector<Work> works) {
  const std::scoped_lock lock(mutex_);
  make_room(works.size());
  // Hard to guess, since whoever has it can read the batch and cancel it.
  const std::string id = fmt::format("{:014x}{:014x}", random_seed(), random_seed());
  Batch batch{queue_.admit(std::move(works))};
  return show(id, batches_[id] = std::move(batch));
}

Json Batches::poll(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  return show(id, find(id));
}

Json Batches::cancel(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  Batch batch = std::move(find(id));
  batches_.erase(id);
  queue_.cancel(batch.tickets);
  return show(id, batch, /*is_cancelled=*/true);
}

int Batches::uncollected() {
  const std::scoped_lock lock(mutex_);
  forget_expired();
  return static_cast<int>(std::ranges::count_if(
      batches_, [](const auto& entry) { return !entry.second.is_collected; }));
}

Batches::Batch& Batches::find(const std::string& id) {
  forget_expired();
  if (const auto batch = batches_.find(id); batch != batches_.end()) return batch->second;
  throw Refusal(http::not_found, "there is no such batch; it may have expired or been cancelled");
}

void Batches::forget_expired() {
  const auto oldest = Clock::now() - limits_.lifetime;
  const auto is_old = [&](const Ticket& ticket) {
    return ticket.is_ready() && ticket.outcome.get().time <= oldest;
  };
  std::erase_if(batches_, [&](const auto& entry) {
    return entry.second.last_seen <= oldest && std::ranges::all_of(entry.second.tickets, is_old);
  });
}

// A result that nobody has seen is never given up for a new one.
void Batches::make_room(std::size_t count) {
  forget_expired();
  for (const auto& [id, batch] : batches_) count += batch.tickets.size();
  while (count > limits_.max_kept) {
    const auto first_to_go = std::ranges::min_element(batches_, {}, [](const auto& entry) {
      return std::pair(!entry.second.is_collected, entry.second.last_seen);
    });
    if (first_to_go == batches_.end() || !first_to_go->second.is_collected) {
      throw Refusal(http::too_many_requests, "too many results wait to be polled; try again later",
                    retry_after(full_retry_after_s));
    }
    count -= first_to_go->second.tickets.size();
    batches_.erase(first_to_go);
  }
}

Json Batches::show(const std::string& id, Batch& batch, bool is_cancelled) {
  Json items = Json::array();
  int pending = 0;
  for (const Ticket& ticket : batch.tickets) {
    items.push_back(item_of(ticket, is_cancelled));
    if (items.back()["state"] == "pending") ++pending;
  }
  batch.last_seen = Clock::now();
  batch.is_collected = pending == 0;
  const char* progress = pending > 0 ? "pending" : "done";
  return {{"id", id},
          {"state", is_cancelled ? "cancelled" : progress},
          {"pending", pending},
          {"items", std::move(items)}};
}

}  // namespace warpmark::service
