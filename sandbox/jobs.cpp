#include "sandbox/jobs.h"

#include "core/json.h"

namespace warpmark {

WARPMARK_DEFINE_JSON(ProblemFile, id, level, number, name, unscored_reason, path, source)
WARPMARK_DEFINE_JSON(Job, kind, cache_folder, settings, problem, answer, gpu, tensors_path,
                     outputs_path, may_stay)

}  // namespace warpmark
