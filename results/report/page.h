#pragma once

// The leaderboard as one HTML file. Its data and scripts are inside it, so it can be mailed or
// hosted anywhere.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "results/store/store.h"

namespace warpmark {

struct PageOptions {
  std::string title = "GPU kernel leaderboard";
  // Leaves room for the rest in a mail of 25 MB.
  double max_transcripts_mib = 12;
  // The command line that would repeat a run.
  std::function<std::string(const RunSpec&)> command_of;
};

struct Page {
  // Needs no other file and no network.
  std::string html;
  // In samples.
  std::size_t transcripts_embedded = 0;
  std::size_t transcripts_stored = 0;
};

Page make_page(const Store& store, const std::vector<Run>& runs, const PageOptions& options);

// Without a password or a query, which may hold a key.
std::string publishable_url(const std::string& url);

}  // namespace warpmark
