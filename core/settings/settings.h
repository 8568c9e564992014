#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/problem/language.h"
#include "core/support/enum_names.h"

namespace warpmark {

// `probed` is the virtual device's way to the full size: values are checked at the small one, and
// all else by a probe. No judge is ever given it, but each of the two in turn.
enum class Size { small, full, probed };

template <>
struct EnumNames<Size> {
  static constexpr std::string_view noun = "size";
  static constexpr std::array names{"small", "full", "probed"};
};

enum class Protocol { strict, kernelbench, kernelbench_v0 };

template <>
struct EnumNames<Protocol> {
  static constexpr std::string_view noun = "protocol";
  static constexpr std::array names{"strict", "kernelbench", "kernelbench-v0"};
};

// tf32 is float32 with TF32 allowed. fp64 is for running a reference, never for judging.
enum class Precision { fp32, tf32, fp16, bf16, fp64 };

template <>
struct EnumNames<Precision> {
  static constexpr std::string_view noun = "precision";
  static constexpr std::array names{"fp32", "tf32", "fp16", "bf16", "fp64"};
};

// What a Python problem's reference is timed as: plain PyTorch, or through torch.compile.
enum class Baseline { eager, compile };

template <>
struct EnumNames<Baseline> {
  static constexpr std::string_view noun = "baseline";
  static constexpr std::array names{"eager", "compile"};
};

// atol and rtol under the two KernelBench protocols.
constexpr double allclose_tolerance(Protocol protocol, Precision precision) {
  return protocol == Protocol::kernelbench && precision == Precision::fp32 ? 1e-4 : 1e-2;
}

// Everything besides the problem and the answer that decides a verdict.
struct Settings {
  // "virtual" or "cuda:N".
  std::string device = "virtual";
  // The GPU that the virtual device stands for.
  std::string gpu = "H100";
  Size size = Size::small;
  std::map<std::string, std::int64_t> dims;
  Protocol protocol = Protocol::strict;
  Precision precision = Precision::fp32;
  // The secret from which every round's seed is derived. No runner sees it.
  std::uint64_t seed = 0;
  // The time that an answer may spend running, over all its calls.
  double timeout_s = 60;
  // Whether a correct answer is called again, after the timed rounds, for its profile.
  bool with_profile = false;
  Baseline baseline = Baseline::eager;
  // The dimensions that were given several values. Each combination is a case of the verdict, and
  // `dims` has the largest values, which prompts show.
  std::map<std::string, std::vector<std::int64_t>> dim_lists;
  // How many more shapes a correct answer is tried at. They leave its status as it is.
  int unseen_shapes = 0;
  // Whether each call takes gradients too.
  bool backward = false;
  // Whether a problem in C++ is answered in Python, as Triton needs.
  bool has_python_answers = false;

  bool operator==(const Settings&) const = default;
};

inline Language answer_language(Language of_problem, const Settings& settings) {
  return settings.has_python_answers ? Language::python : of_problem;
}

// The settings of each combination of `dim_lists`, or just of `dims`. None has further shapes.
std::vector<Settings> listed_cases(Settings settings);

// "seq=1,16,500" and so on, as --dim takes them.
std::vector<std::string> dim_assignments(const Settings& settings);

// Rises when `strict` begins to refuse or accept other answers. Verdicts of different revisions do
// not compare. docs/judging.md says what each added.
constexpr int strict_revision = 4;

// N for "cuda:N", nothing for "virtual". Throws UsageError for anything else.
std::optional<int> cuda_index(const std::string& device);

void to_json(nlohmann::json& json, const Settings& settings);
void from_json(const nlohmann::json& json, Settings& settings);

}  // namespace warpmark
