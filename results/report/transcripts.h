#pragma once

// The texts behind the grid, as many as a page can hold and still open quickly.

#include <cstdint>
#include <string>
#include <vector>

#include "results/report/grid.h"
#include "results/store/store.h"

namespace warpmark {

struct Transcripts {
  // {"paragraphs": [...], "samples": [...]}, ready for a <script> element.
  std::string json;
  // In samples.
  std::size_t embedded = 0;
  std::size_t stored = 0;
};

// Takes every cell's best sample before any cell's second, and within such a round the better
// answers first, until one does not fit. Notes in each sample where its transcript is.
// `columns` has one entry for each of `runs`.
Transcripts gather_transcripts(const Store& store, const std::vector<Run>& runs,
                               std::vector<GridColumn>& columns, std::size_t max_bytes);

}  // namespace warpmark
