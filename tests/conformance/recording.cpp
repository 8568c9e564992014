#include "tests/conformance/recording.h"

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <sstream>
#include "core/support/files.h"

namespace warpmark::conformance {
namespace {

// FNV-1a.
std::string digest(const Bytes& bytes) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const std::uint8_t byte : bytes) hash = (hash ^ byte) * 0x100000001B3;
  return fmt::format("{:016x}", hash);
}

}  // namespace

std::string output_digest(const Case& one, Bytes output) {
  std::size_t start = 0;
  for (const OperandKind& kind : one.results) {
    const std::size_t end = start + kind.size_bytes() * kind.count * one.thread_count;
    const std::size_t step = (1 + kind.exponent_bits() + kind.fraction_bits()) / 8;
    const std::uint64_t nan =
        (std::uint64_t{1} << (kind.exponent_bits() + kind.fraction_bits())) - 1;
    const std::uint64_t infinity = nan >> kind.fraction_bits() << kind.fraction_bits();
    for (std::size_t at = start; step != 0 && at < end; at += step) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &output[at], step);
      if ((bits & nan) > infinity) std::memcpy(&output[at], &nan, step);
    }
    start = end;
  }
  return digest(output);
}

std::string key_of(const Case& one) {
  Bytes bytes = one.input();
  bytes.insert(bytes.end(), one.code.begin(), one.code.end());
  for (const OperandKind& kind : one.results) {
    bytes.insert(bytes.end(), kind.type.begin(), kind.type.end());
  }
  return digest(bytes);
}

std::string recording_line(const Case& one, const Bytes& output, bool keeps_all_values) {
  std::string line = key_of(one) + " " + output_digest(one, output);
  if (one.bound || keeps_all_values) {
    line += ' ';
    for (const std::uint8_t byte : output) line += fmt::format("{:02x}", byte);
  }
  return line;
}

std::map<std::string, Recorded> read_recording(const std::filesystem::path& path) {
  std::map<std::string, Recorded> recording;
  std::istringstream lines(read_file(path));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('#')) continue;
    std::string key;
    std::string values;
    Recorded recorded;
    std::istringstream(line) >> key >> recorded.output_digest >> values;
    recorded.output.resize(values.size() / 2);
    for (std::size_t i = 0; i < recorded.output.size(); ++i) {
      std::from_chars(&values[2 * i], &values[2 * i] + 2, recorded.output[i], 16);
    }
    recording[key] = std::move(recorded);
  }
  return recording;
}

}  // namespace warpmark::conformance
