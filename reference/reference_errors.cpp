#include "reference/reference_errors.h"

#include "core/support/files.h"
#include "core/support/json.h"

namespace warpmark {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tolerance, floor, max_error, rms_error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Arithmetic, reduction_length, is_only_softmax)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReferenceErrors, outputs, flops, arithmetic, worst, own)

namespace {

constexpr const char* cache_kind = "tolerances";
constexpr const char* file_name = "rounds.json";

}  // namespace

KnownErrors::KnownErrors(std::filesystem::path cache_folder, std::string key)
    : cache_(std::move(cache_folder)), key_(std::move(key)) {
  const auto entry = cache_.find(cache_kind, key_);
  if (!entry) return;
  rounds_ = Json::parse(read_file(*entry / file_name));
  were_stored_ = true;
}

const ReferenceErrors* KnownErrors::find(const std::string& round) const {
  const auto found = rounds_.find(round);
  return found == rounds_.end() ? nullptr : &found->second;
}

void KnownErrors::store() const {
  if (were_stored_ || rounds_.empty()) return;
  try {
    cache_.find_or_build(cache_kind, key_, [&](const std::filesystem::path& folder) {
      write_file(folder / file_name, dump_json(rounds_));
      return true;
    });
  } catch (const std::runtime_error&) {
    // A full disk must not cost a verdict.
    return;
  }
}

}  // namespace warpmark
