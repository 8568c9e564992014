#pragma once

// The precompiled header of extensions that need more of pybind11 than binding.h has.

#define WARPMARK_HAS_PYBIND11

#include "warpmark/answer/host.h"

#include <torch/extension.h>
