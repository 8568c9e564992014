#include "emulator/linker/flow_order.h"

#include <queue>
#include <utility>

namespace warpmark::emulator {
namespace {

using Graph = std::vector<std::vector<U32>>;

struct Edges {
  // Without the edges that close a loop.
  Graph forward;
  Graph predecessors;
  // For each loop header, the nodes that jump back to it.
  Graph latches;
};

Edges classify_edges(const Graph& successors) {
  enum class Visit : U8 { unseen, open, closed };
  const std::size_t count = successors.size();
  Edges edges{Graph(count), Graph(count), Graph(count)};
  std::vector<Visit> visits(count, Visit::unseen);
  std::vector<std::pair<U32, std::size_t>> path{{0, 0}};
  visits[0] = Visit::open;
  while (!path.empty()) {
    const U32 node = path.back().first;
    if (path.back().second == successors[node].size()) {
      visits[node] = Visit::closed;
      path.pop_back();
      continue;
    }
    const U32 next = successors[node][path.back().second++];
    if (visits[next] == Visit::open) {
      edges.latches[next].push_back(node);
      continue;
    }
    edges.forward[node].push_back(next);
    edges.predecessors[next].push_back(node);
    if (visits[next] == Visit::unseen) {
      visits[next] = Visit::open;
      path.emplace_back(next, 0);
    }
  }
  return edges;
}

// A header counts as outside its own loop, so that it waits for the loop before it to finish.
std::vector<int> loop_depths(const Edges& edges) {
  const auto count = static_cast<U32>(edges.forward.size());
  std::vector<int> depths(count, 0);
  std::vector<U32> latest_header(count, count);
  for (U32 header = 0; header < count; ++header) {
    std::vector<U32> pending = edges.latches[header];
    latest_header[header] = header;
    while (!pending.empty()) {
      const U32 node = pending.back();
      pending.pop_back();
      if (std::exchange(latest_header[node], header) == header) continue;
      ++depths[node];
      for (const Graph* graph : {&edges.predecessors, &edges.latches}) {
        pending.insert(pending.end(), (*graph)[node].begin(), (*graph)[node].end());
      }
    }
  }
  return depths;
}

}  // namespace

std::vector<U32> flow_order(const Graph& successors) {
  const Edges edges = classify_edges(successors);
  const std::vector<int> depths = loop_depths(edges);
  std::vector<U32> order(successors.size(), 0);
  std::vector<std::size_t> placed_predecessors(successors.size(), 0);
  // The deepest first, and then the earliest in the text.
  using Candidate = std::pair<int, U32>;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> ready;
  ready.emplace(0, 0);
  for (U32 position = 0; !ready.empty(); ++position) {
    const U32 node = ready.top().second;
    ready.pop();
    order[node] = position;
    for (const U32 next : edges.forward[node]) {
      if (++placed_predecessors[next] == edges.predecessors[next].size()) {
        ready.emplace(-depths[next], next);
      }
    }
  }
  return order;
}

}  // namespace warpmark::emulator
