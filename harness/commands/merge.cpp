#include "harness/commands/merge.h"

#include <fmt/format.h>

#include "core/support/json.h"
#include "core/support/text.h"
#include "results/merge/merge.h"

namespace warpmark {

ExitCode merge_command(const SharedOptions& shared, const MergeArguments& arguments) {
  const MergeCounts added =
      merge_databases(arguments.sources, shared.database,
                      arguments.skips_conflicts ? OnConflict::keep_target : OnConflict::refuse);
  if (shared.json) {
    print_json({{"runs", added.runs},
                {"replies", added.replies},
                {"verdicts", added.verdicts},
                {"conflicts", added.conflicts}});
    return ExitCode::done;
  }
  fmt::print("Added to {}: runs: {}, replies: {}, verdicts: {}.\n",
             printable(shared.database.string()), added.runs, added.replies, added.verdicts);
  if (added.conflicts > 0) {
    fmt::print("Samples left out, since it has other replies or verdicts for them: {}.\n",
               added.conflicts);
  }
  return ExitCode::done;
}

}  // namespace warpmark
