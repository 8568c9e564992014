#pragma once

// The tables `runs` and `run_problems`.

#include "results/records/run.h"
#include "results/store/sqlite.h"

namespace warpmark {

std::optional<Run> load_run(sqlite::Connection& database, const std::string& name);

// Both oldest first.
std::vector<Run> load_sweep(sqlite::Connection& database, const std::string& sweep);
std::vector<Run> load_runs(sqlite::Connection& database);

// The sweep, other than `sweep`, that has this name or a run of it. Sweeps and runs share their
// names, since `score` and --answers-from take either.
std::optional<std::string> other_sweep_named(sqlite::Connection& database, const std::string& name,
                                             const std::string& sweep);

// Files did not record `answers_from` before version 3, so such a run's is unknown, and not empty.
bool lacks_answers_from(sqlite::Connection& database, const Run& run);

// Gives its id.
std::int64_t insert_run(sqlite::Connection& database, const RunSpec& spec);

// Writes what a resumed run may take from `wanted`: its prices, and a device if it has none.
void update_run(sqlite::Connection& database, const Run& stored, const RunSpec& wanted);

// Whether the sweep was imported, or has a reply or any verdict but a provider_error.
bool holds_work(sqlite::Connection& database, const std::string& sweep);
void delete_sweep_without_work(sqlite::Connection& database, const std::string& sweep);

}  // namespace warpmark
