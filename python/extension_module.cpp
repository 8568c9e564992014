#include "python/extension_module.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <map>

#include "compiler/toolchain/artifacts.h"
#include "compiler/toolchain/manifest.h"
#include "core/support/files.h"
#include "device/runtime/answer_runtime.h"
#include "evaluator/answer/load_error.h"
#include "python/bound_function.h"
#include "python/bound_values.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

class ModuleBuilder final : public binding::Module {
 public:
  void add_function(const char* name, const binding::Signature& signature, void* callable,
                    bool has_pytorch_errors) override {
    last_ = &functions_[name].emplace_back(Overload{&signature, callable, has_pytorch_errors});
  }
  void name_next_parameter(const char* name, bool may_convert) override {
    last_->parameters.push_back({name == nullptr ? "" : name, may_convert});
  }
  void give_default(const binding::Type& type, const void* value) override {
    last_->parameters.back().default_value = to_python(type, value);
  }

  py::object finish(const std::string& name) {
    py::object module = py::module_::import("types").attr("ModuleType")(name);
    for (auto& [function, overloads] : functions_) {
      module.attr(function.c_str()) = bound_function(function, std::move(overloads));
    }
    return module;
  }

 private:
  std::map<std::string, std::vector<Overload>> functions_;
  Overload* last_ = nullptr;
};

void load_image(const fs::path& folder, const fs::path& library) {
  if (!fs::exists(folder / artifact::ptx)) return;
  Manifest manifest = read_manifest(folder);
  AnswerRuntime& runtime = AnswerRuntime::current();
  const auto error =
      runtime.add_image({library, std::move(manifest.device_names), std::move(manifest.kernels)},
                        read_file(folder / artifact::cubin), read_file(folder / artifact::ptx));
  if (!error) return;
  runtime.record_apart("loading the kernels", *error);
  throw std::runtime_error(error->message);
}

// It is never closed, as Python's own extensions are not.
void* open_library(const fs::path& library, const std::string& name) {
  if (void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL)) return handle;
  throw py::import_error(
      fmt::format("the extension {} {}", name, describe_load_error(dlerror(), library)));
}

py::object import_with_python(const fs::path& library, const std::string& name) {
  const py::module_ importing = py::module_::import("importlib.util");
  // pybind11 keeps its modules by name, and two extensions may have the same.
  const std::string full_name =
      fmt::format("extension_{}.{}", std::hash<std::string>()(library), name);
  const py::object spec = importing.attr("spec_from_file_location")(full_name, library.string());
  py::object module = importing.attr("module_from_spec")(spec);
  spec.attr("loader").attr("exec_module")(module);
  return module;
}

}  // namespace

py::object load_extension(const fs::path& folder, const std::string& name, bool is_python_module) {
  const fs::path library = folder / artifact::host_library;
  load_image(folder, library);
  void* handle = open_library(library, name);
  if (!is_python_module) return py::none();
  if (void* fill = dlsym(handle, ("warpmark_module_" + name).c_str())) {
    ModuleBuilder builder;
    reinterpret_cast<binding::ModuleFunction*>(fill)(builder);
    return builder.finish(name);
  }
  if (dlsym(handle, ("PyInit_" + name).c_str()) != nullptr)
    return import_with_python(library, name);
  throw py::import_error(
      fmt::format("the extension {0} defines no module: it needs a list of functions, or "
                  "PYBIND11_MODULE(TORCH_EXTENSION_NAME, m)",
                  name));
}

}  // namespace warpmark
