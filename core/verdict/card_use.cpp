#include "core/verdict/card_use.h"

#include "core/support/json.h"

namespace warpmark {

WARPMARK_DEFINE_JSON(CardUse, waited_s, held_s, earlier_jobs, phases_s, answer_s, overhead_us,
                     reference_clock_us, answer_clock_us, answer_span_us, idle_waits_us)

}  // namespace warpmark
