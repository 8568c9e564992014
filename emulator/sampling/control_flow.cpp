#include "emulator/sampling/control_flow.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "emulator/linker/linker.h"

namespace warpmark::emulator {
namespace {

constexpr U32 no_node = ~U32{0};

// Each node that the root reaches, after all that it leads to, loops apart.
std::vector<U32> post_order(const Graph& successors, U32 root) {
  std::vector<U32> order;
  std::vector<bool> is_seen(successors.size());
  std::vector<std::pair<U32, std::size_t>> path{{root, 0}};
  is_seen[root] = true;
  while (!path.empty()) {
    const U32 node = path.back().first;
    if (path.back().second == successors[node].size()) {
      order.push_back(node);
      path.pop_back();
    } else if (const U32 next = successors[node][path.back().second++]; !is_seen[next]) {
      is_seen[next] = true;
      path.emplace_back(next, 0);
    }
  }
  return order;
}

// What `pending` leads to without passing `stop`, themselves included and `stop` not.
std::vector<U32> reached_before(const Graph& graph, std::vector<U32> pending, U32 stop) {
  std::vector<bool> is_seen(graph.size());
  is_seen[stop] = true;
  std::vector<U32> reached;
  while (!pending.empty()) {
    const U32 node = pending.back();
    pending.pop_back();
    if (is_seen[node]) continue;
    is_seen[node] = true;
    reached.push_back(node);
    pending.insert(pending.end(), graph[node].begin(), graph[node].end());
  }
  return reached;
}

Graph graph_of_kernel(const Program& program) {
  const U32 end = program.functions.size() > 1 ? program.functions[1].entry
                                               : static_cast<U32>(program.instructions.size());
  Graph successors(end + 1);
  for (U32 node = 0; node < end; ++node) {
    successors[node] = successors_of(program, 0, node);
    if (program.instructions[node].flow == Flow::exit) successors[node].push_back(end);
  }
  return successors;
}

Graph reversed(const Graph& graph) {
  Graph backwards(graph.size());
  for (U32 node = 0; node < graph.size(); ++node) {
    for (const U32 next : graph[node]) backwards[next].push_back(node);
  }
  return backwards;
}

}  // namespace

// By the method of Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm" (2001).
Dominators::Dominators(const Graph& successors, const Graph& predecessors, U32 root)
    : nearest_(successors.size(), no_node), first_(successors.size()), end_(successors.size()) {
  const std::vector<U32> order = post_order(successors, root);
  std::vector<U32> places(successors.size());
  for (U32 place = 0; place < order.size(); ++place) places[order[place]] = place;
  const auto meeting_of = [&](U32 one, U32 other) {
    while (one != other) {
      U32& lower = places[one] < places[other] ? one : other;
      lower = nearest_[lower];
    }
    return one;
  };
  nearest_[root] = root;
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (auto node = order.rbegin() + 1; node != order.rend(); ++node) {
      U32 upper = no_node;
      for (const U32 before : predecessors[*node]) {
        if (nearest_[before] != no_node)
          upper = upper == no_node ? before : meeting_of(upper, before);
      }
      has_changed |= std::exchange(nearest_[*node], upper) != upper;
    }
  }
  nearest_[root] = no_node;

  std::vector<U32> sizes(successors.size(), 1);
  for (const U32 node : order) {
    if (node != root) sizes[nearest_[node]] += sizes[node];
  }
  for (const U32 node : std::views::reverse(order)) {
    if (node != root)
      first_[node] = std::exchange(end_[nearest_[node]], end_[nearest_[node]] + sizes[node]);
    end_[node] = first_[node] + 1;
  }
}

std::optional<U32> Dominators::nearest(U32 node) const {
  return nearest_[node] == no_node ? std::nullopt : std::optional(nearest_[node]);
}

bool Dominators::dominates(U32 upper, U32 lower) const {
  return end_[lower] != 0 && first_[upper] <= first_[lower] && first_[lower] < end_[upper];
}

ControlFlow::ControlFlow(const Program& program)
    : successors_(graph_of_kernel(program)),
      predecessors_(reversed(successors_)),
      from_entry_(successors_, predecessors_, 0),
      from_end_(predecessors_, successors_, size()),
      innermost_loops_(successors_.size()) {
  find_loops();
}

void ControlFlow::find_loops() {
  for (U32 header = 0; header < size(); ++header) {
    Loop loop{.header = header};
    for (const U32 before : predecessors_[header]) {
      if (from_entry_.dominates(header, before)) loop.latches.push_back(before);
    }
    if (loop.latches.empty()) continue;
    loop.body = reached_before(predecessors_, loop.latches, header);
    loop.body.push_back(header);
    std::erase_if(loop.body, [&](U32 node) { return !from_entry_.dominates(header, node); });
    std::ranges::sort(loop.body);
    loops_.push_back(std::move(loop));
  }
  std::ranges::stable_sort(loops_, std::greater(),
                           [](const Loop& loop) { return loop.body.size(); });
  for (std::size_t index = 0; index < loops_.size(); ++index) {
    loops_[index].parent = innermost_loops_[loops_[index].header];
    for (const U32 node : loops_[index].body) innermost_loops_[node] = index;
  }
}

bool ControlFlow::runs_once_each_turn(U32 node, std::size_t loop) const {
  return innermost_loops_[node] == loop &&
         std::ranges::all_of(loops_[loop].latches,
                             [&](U32 latch) { return from_entry_.dominates(node, latch); });
}

std::vector<U32> ControlFlow::decided_by(U32 branch) const {
  std::vector<U32> nodes =
      reached_before(successors_, successors_[branch], from_end_.nearest(branch).value_or(size()));
  std::erase(nodes, size());
  return nodes;
}

}  // namespace warpmark::emulator
