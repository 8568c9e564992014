#pragma once

#include "core/settings/settings.h"

namespace warpmark {

// Does in the worker, once, what each judge and runner would otherwise do on first use. It starts
// no thread, draws no random number and opens no device.
void warm_up_libraries();

// On an open card. An H100 takes about 70 ms for the first call of each.
void start_cublas(Precision precision);
void start_cudnn(Precision precision);

}  // namespace warpmark
