#include "reference/compiled_problem.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <torch/nn/module.h>

#include "core/support/errors.h"
#include "core/support/files.h"
#include "core/support/text.h"
#include "reference/description.h"
#include "sandbox/file_descriptor.h"

namespace warpmark {
namespace {

// What dim() consults while a problem's constants are being initialised.
struct SizeChoice {
  Size size;
  const std::map<std::string, std::int64_t>& overrides;
  std::map<std::string, std::int64_t>& used;
};

const SizeChoice* size_being_loaded = nullptr;

// Loads a copy, since the loader initialises each file once and constants depend on the size. The
// descriptor stays open as the library does, for life, so that no later copy gets the same name.
void* load_fresh_copy(const std::filesystem::path& library) {
  static std::vector<FileDescriptor> copies;
  copies.push_back(make_nameless_file("problem"));
  const std::string path = fmt::format("/proc/self/fd/{}", copies.back().number());
  write_file(path, read_file(library));
  return dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
}

class ReferenceModule : public torch::nn::Module {
 public:
  ReferenceModule(ForwardFunction* forward, const std::deque<Weight>& declared,
                  const Weights::Map& tensors)
      : forward_(forward) {
    for (const Weight& weight : declared) add(weight, tensors.at(weight.name));
    Weights::Map state;
    for (const auto& named : {named_parameters(), named_buffers()}) {
      for (const auto& item : named) state[item.key()] = item.value();
    }
    weights_ = Weights(std::move(state));
  }

  Tensors forward(const Tensors& inputs) {
    Tensors outputs;
    forward_(inputs, weights_, outputs);
    return outputs;
  }

 private:
  // "features.0.weight" is the parameter `weight` of the submodule `0` of `features`.
  void add(const Weight& weight, const at::Tensor& tensor) {
    const std::vector<std::string> path = split(weight.name, '.');
    torch::nn::Module* owner = this;
    for (std::size_t i = 0; i + 1 < path.size(); ++i) {
      const auto children = owner->named_children();
      owner = children.contains(path[i])
                  ? children[path[i]].get()
                  : owner->register_module(path[i], std::make_shared<torch::nn::Module>()).get();
    }
    if (weight.is_buffer) {
      owner->register_buffer(path.back(), tensor);
    } else {
      owner->register_parameter(path.back(), tensor, /*requires_grad=*/false);
    }
  }

  ForwardFunction* forward_;
  Weights weights_;
};

std::vector<std::uint32_t> versions_of(const Tensors& tensors) {
  std::vector<std::uint32_t> versions;
  for (const at::Tensor& tensor : tensors) versions.push_back(tensor._version());
  return versions;
}

}  // namespace

std::int64_t dim(const std::string& name, Sizes sizes) {
  if (size_being_loaded == nullptr) {
    throw std::logic_error(
        "warpmark::dim is for a problem's constants; an answer has its tensors' sizes");
  }
  const auto& [size, overrides, used] = *size_being_loaded;
  const auto chosen = overrides.find(name);
  if (chosen != overrides.end()) return used[name] = chosen->second;
  return used[name] = size == Size::full ? sizes.full : sizes.small;
}

CompiledProblem::CompiledProblem(const ProblemFile& file, std::filesystem::path library,
                                 const Settings& settings, const Builder& builder)
    : LoadedProblem(file.id, settings.precision),
      builder_(builder),
      file_name_(file.path.filename()),
      library_(std::move(library)) {
  const SizeChoice choice{settings.size, settings.dims, dims_};
  size_being_loaded = &choice;
  const std::shared_ptr<void> forget_choice(nullptr, [](void*) { size_being_loaded = nullptr; });
  void* handle = load_fresh_copy(library_);
  run_own_code([&] {
    if (handle == nullptr) throw std::runtime_error(dlerror());
    forward_ = reinterpret_cast<ForwardFunction*>(dlsym(handle, "warpmark_forward"));
    reinterpret_cast<DeclareFunction*>(dlsym(handle, "warpmark_declare"))(declaration_);
  });
}

ProblemDescription CompiledProblem::describe() const {
  ProblemDescription description = trace_without_data(*this);
  description.dims = dims_;
  return description;
}

std::vector<OperatorWork> CompiledProblem::operators() const {
  std::vector<OperatorWork> operators;
  trace_without_data(*this, [&](const OperatorCall& call) {
    if (auto work = work_of(call)) operators.push_back(std::move(*work));
  });
  return operators;
}

Reference CompiledProblem::instantiate(const Weights::Map& weights, std::uint64_t /*seed*/) const {
  std::shared_ptr<ReferenceModule> module;
  run_own_code([&] {
    module = std::make_shared<ReferenceModule>(forward_, declaration_.weights(), weights);
  });
  return [this, module](const Tensors& inputs) {
    Tensors outputs;
    run_own_code([&] {
      const auto versions = versions_of(inputs);
      outputs = module->forward(inputs);
      // The same inputs go on to further runs of the reference, and to the answer.
      TORCH_CHECK(versions == versions_of(inputs), "forward must not change its inputs");
      TORCH_CHECK(!outputs.empty() && std::ranges::all_of(outputs, &at::Tensor::defined),
                  "forward must return a tensor");
    });
    return outputs;
  };
}

void CompiledProblem::run_own_code(const std::function<void()>& action) const {
  const ThrowRecorder recorder;
  const auto blame = [&](std::string_view reason) {
    return UsageError(fmt::format("problem {} fails{}: {}", id(), place_of(recorder.stack()),
                                  truncate_text(first_line(reason), 500)));
  };
  try {
    action();
  } catch (const c10::OutOfMemoryError&) {
    throw;
  } catch (const std::exception& error) {
    throw blame(exception_message(error));
  } catch (...) {
    throw blame("it threw something that is not a std::exception");
  }
}

std::string CompiledProblem::place_of(const CallStack& stack) const {
  Dl_info own;
  if (dladdr(reinterpret_cast<void*>(forward_), &own) == 0) return "";
  std::vector<std::uintptr_t> offsets;
  for (void* address : stack) {
    Dl_info frame;
    if (dladdr(address, &frame) == 0 || frame.dli_fbase != own.dli_fbase) continue;
    // The return address may belong to the next line.
    offsets.push_back(static_cast<char*>(address) - static_cast<char*>(own.dli_fbase) - 1);
  }
  const auto line = builder_.source_line(library_, offsets, file_name_);
  return line ? " at " + *line : "";
}

std::string CompiledProblem::place_of_non_finite(const std::function<void()>& action) const {
  CallStack stack;
  find_non_finite_operator(action, [&] { stack = current_stack(); });
  return place_of(stack);
}

}  // namespace warpmark
