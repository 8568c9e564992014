#pragma once

#include <string>

#include "emulator/program/float_formats.h"
#include "tests/conformance/corpus.h"

namespace warpmark::conformance {

using Bits = std::uint64_t;

// Of at most 8 bytes.
Bits bits_at(const Bytes& bytes, std::size_t offset, std::size_t size_bytes);

// Any NaN equals any other, since PTX leaves their payloads open.
bool is_within(const Bound& bound, emulator::FloatFormat format, Bits found, Bits wanted);

// Empty if the outputs agree.
std::string differences(const Case& one, const Bytes& found, const Bytes& wanted);

}  // namespace warpmark::conformance
