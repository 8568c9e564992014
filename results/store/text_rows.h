#pragma once

// The table `texts`, which holds each distinct text once.

#include "results/store/sqlite.h"

namespace warpmark {

std::int64_t store_text(sqlite::Connection& database, std::string_view content);
std::string load_text(sqlite::Connection& database, std::int64_t id);

}  // namespace warpmark
