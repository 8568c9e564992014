#include <fmt/format.h>

#include "core/json.h"
#include "harness/commands/exchange.h"
#include "harness/commands/score.h"
#include "results/agreement.h"

namespace warpmark {

ExitCode compare_command(const SharedOptions& shared, const std::string& a, const std::string& b) {
  const Store store(shared.database, Store::Access::read_only);
  const Agreement agreement = find_agreement(store, {a, require_runs(shared, store, a)},
                                             {b, require_runs(shared, store, b)});
  if (shared.json) {
    print_json(agreement_json(store, agreement));
  } else {
    fmt::print("{}", format_agreement(store, agreement));
  }
  return ExitCode::done;
}

}  // namespace warpmark
