#pragma once

// A problem's shapes and types at one size, without its code. The command line loads no LibTorch,
// so this is all that prompts and limits know of a problem.

#include <cstdint>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

namespace warpmark {

struct TensorDescription {
  std::string name;
  std::vector<std::int64_t> shape;
  // As PyTorch spells it: "float32", "int64".
  std::string dtype;
  // An input that forward receives as a plain number: a double in C++, and in Python the float,
  // int or bool that the type stands for.
  bool is_scalar = false;

  // Of an output that is an input or a buffer which forward writes to: the name of that.
  std::optional<std::string> updated_operand() const;
  bool operator==(const TensorDescription&) const = default;
};

// What a problem declares at one size.
struct ProblemDescription {
  std::map<std::string, std::int64_t> dims;
  std::vector<TensorDescription> inputs;
  std::vector<TensorDescription> weights;
  // Empty when LibTorch cannot infer the shapes without running the reference.
  std::vector<TensorDescription> outputs;
  std::string why_no_outputs;
  // The keys that forward never reads, such as BatchNorm's running statistics.
  std::vector<std::string> unused_weights;
  // The most that the results of forward's operators hold at once.
  double working_bytes = 0;
  // Of its operators, with a nominal count for those that are no products.
  double flops = 0;
  // Of the outputs that are views or not contiguous, which `strict` has copied.
  double strided_output_bytes = 0;
  // Whether forward normalises, and so has an epsilon that only faint inputs show.
  bool has_epsilon = false;
  // Whether forward has no exponential, clamp or the like, which huge inputs would overwhelm.
  bool works_at_any_scale = false;
  // Whether forward has a softmax, a sigmoid or the like, whose plain formula overflows.
  bool has_exponential = false;
  // Whether forward has a tensor in half precision, or has not been traced to its end.
  bool may_have_halves = false;
  // Whether forward has operators that a GPU runs through cuBLAS, and through cuDNN.
  bool multiplies_matrices = false;
  bool convolves = false;
  // Under the size `probed`, this describes the small one, and `full` the other.
  std::shared_ptr<const ProblemDescription> full;

  // The rest is for problems in Python.

  // The file's text at this size, with its lines where they were.
  std::string source;
  // What the file runs of other files and of libraries besides PyTorch, as a prompt shows it.
  std::string imported_code;
  // The id of the built-in problem that the file is; empty if there is none.
  std::string twin;
  // How `inputs` and `outputs` stand for forward's own: a Form of warpmark_host.arguments.
  std::string argument_layout;
  // Whether forward writes to its inputs.
  bool changes_inputs = false;
  // Whether forward changes the model, other than the running statistics of its norms.
  bool keeps_state = false;
  // Whether forward may draw random numbers, dropout aside.
  bool draws_random = false;

  bool is_python() const { return !source.empty(); }
  // Of the inputs, weights and outputs, and `working_bytes`.
  double tensor_bytes() const;
  // The declaration of the `forward` that an answer must define.
  std::string signature() const;
};

// "batch = 32, width = 512"
std::string format_dims(const std::map<std::string, std::int64_t>& dims);
// "[32, 512]"
std::string format_shape(const std::vector<std::int64_t>& shape);

// What running a reference on the tensors of a file gave.
struct FileRun {
  // "output", or "output.0" and so on for several.
  std::vector<TensorDescription> outputs;
  // The inputs and weights that were drawn at random, for want of a value.
  std::vector<std::string> drawn;
};

void to_json(nlohmann::json& json, const TensorDescription& tensor);
void from_json(const nlohmann::json& json, TensorDescription& tensor);
void to_json(nlohmann::json& json, const ProblemDescription& problem);
void from_json(const nlohmann::json& json, ProblemDescription& problem);

}  // namespace warpmark
