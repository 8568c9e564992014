#pragma once

// The readers behind read_import, and what they share.

#include "results/exchange/import.h"
#include "results/exchange/run_folder.h"

namespace warpmark {

// `folders` are the levels of one run. The readers leave its origin's path and digest empty.
Import import_run_folders(std::vector<RunFolder> folders, const ImportOptions& options);
Import import_leaderboard(const std::filesystem::path& raw_data, const ImportOptions& options);

// Of a run that KernelBench judged on `hardware`.
RunSpec imported_spec(const std::string& name, const std::string& format,
                      const std::string& hardware);

// Visits its reply, and its verdict if it has a record. Throws as verdict_of_record does.
void visit_sample(const AttemptKey& key, const RecordedSample& sample, const DeviceInfo& device,
                  std::optional<double> reference_ms, const AttemptVisitor& visit);

}  // namespace warpmark
