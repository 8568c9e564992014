#include "python/bound_function.h"

#include <fmt/ranges.h>
#include <torch/csrc/Exceptions.h>

#include <optional>

#include "python/bound_values.h"

namespace warpmark {
namespace {

const BoundParameter& parameter_of(const Overload& overload, std::size_t index) {
  // Never destroyed, like all that holds a Python object.
  static const auto* const unnamed = new BoundParameter();
  return overload.parameters.empty() ? *unnamed : overload.parameters.at(index);
}

// One object for each parameter, or nothing if the arguments do not fill them exactly.
std::optional<std::vector<py::handle>> match(const Overload& overload, const py::args& positional,
                                             const py::kwargs& keywords) {
  if (positional.size() > overload.signature->arity) return std::nullopt;
  std::vector<py::handle> objects(positional.begin(), positional.end());
  std::size_t keywords_used = 0;
  while (objects.size() < overload.signature->arity) {
    const BoundParameter& parameter = parameter_of(overload, objects.size());
    if (!parameter.name.empty() && keywords.contains(parameter.name)) {
      objects.emplace_back(keywords[parameter.name.c_str()].ptr());
      ++keywords_used;
    } else if (parameter.default_value) {
      objects.push_back(parameter.default_value);
    } else {
      return std::nullopt;
    }
  }
  if (keywords_used != keywords.size()) return std::nullopt;
  return objects;
}

// Stops at the first that cannot be converted.
std::vector<void*> load_arguments(const Overload& overload, const std::vector<py::handle>& objects,
                                  bool may_convert, BoundValues& values) {
  std::vector<void*> arguments;
  arguments.reserve(objects.size());
  for (std::size_t i = 0; i < objects.size(); ++i) {
    void* argument = values.load(*overload.signature->parameters[i], objects[i],
                                 may_convert && parameter_of(overload, i).may_convert);
    if (argument == nullptr) break;
    arguments.push_back(argument);
  }
  return arguments;
}

class ResultToPython final : public binding::Visitor {
 public:
  explicit ResultToPython(const binding::Type* type) : type_(type) {}

  void visit(const void* value) override { result_ = to_python(*type_, value); }
  const py::object& result() const { return result_; }

 private:
  const binding::Type* type_;
  py::object result_ = py::none();
};

py::object invoke(const Overload& overload, const std::vector<void*>& arguments) {
  ResultToPython visitor(overload.signature->result);
  const auto call = [&] { overload.signature->call(overload.callable, arguments.data(), visitor); };
  if (overload.has_pytorch_errors) {
    torch::wrap_pybind_function(call)();
  } else {
    call();
  }
  return visitor.result();
}

std::string type_name_of(py::handle object) {
  return object.is_none() ? "None" : py::str(py::type::of(object).attr("__name__"));
}

std::string describe_refusal(const Overload& overload, const py::args& positional,
                             const py::kwargs& keywords) {
  const binding::Signature& signature = *overload.signature;
  std::vector<std::string> parameters;
  for (std::size_t i = 0; i < signature.arity; ++i) {
    const std::string& name = parameter_of(overload, i).name;
    parameters.push_back((name.empty() ? "" : name + ": ") + name_of(*signature.parameters[i]));
  }
  std::string reason;
  if (const auto objects = match(overload, positional, keywords)) {
    BoundValues values;
    const std::size_t index = load_arguments(overload, *objects, true, values).size();
    if (index < objects->size()) {
      const py::handle object = (*objects)[index];
      const bool is_number = py::isinstance<py::int_>(object) || py::isinstance<py::float_>(object);
      reason = fmt::format(", and argument {} cannot be {}", index + 1,
                           is_number ? std::string(py::repr(object)) : type_name_of(object));
    }
  } else if (!keywords.empty()) {
    reason = overload.parameters.empty() ? ", by position only" : "";
  } else {
    reason = fmt::format(", which is {} and not {}", signature.arity, positional.size());
  }
  return fmt::format("({}){}", fmt::join(parameters, ", "), reason);
}

// It starts as pybind11's message does, but has the arguments' types in place of their values.
[[noreturn]] void refuse(const std::string& name, const std::vector<Overload>& overloads,
                         const py::args& positional, const py::kwargs& keywords) {
  std::vector<std::string> given;
  for (const py::handle object : positional) given.push_back(type_name_of(object));
  for (const auto& [keyword, object] : keywords) {
    given.push_back(fmt::format("{}={}", std::string(py::str(keyword)), type_name_of(object)));
  }
  std::vector<std::string> refusals;
  refusals.reserve(overloads.size());
  for (const Overload& overload : overloads) {
    refusals.push_back(describe_refusal(overload, positional, keywords));
  }
  throw py::type_error(fmt::format("{}(): incompatible function arguments ({}); it takes {}", name,
                                   fmt::join(given, ", "), fmt::join(refusals, "; or ")));
}

py::object dispatch(const std::string& name, const std::vector<Overload>& overloads,
                    const py::args& positional, const py::kwargs& keywords) {
  for (const bool may_convert : {false, true}) {
    // An exact match comes first, if there is a choice.
    if (!may_convert && overloads.size() == 1) continue;
    for (const Overload& overload : overloads) {
      const auto objects = match(overload, positional, keywords);
      if (!objects) continue;
      BoundValues values;
      const std::vector<void*> arguments = load_arguments(overload, *objects, may_convert, values);
      if (arguments.size() == objects->size()) return invoke(overload, arguments);
    }
  }
  refuse(name, overloads, positional, keywords);
}

}  // namespace

py::object bound_function(const std::string& name, std::vector<Overload> overloads) {
  return py::cpp_function(
      [name, overloads = std::move(overloads)](const py::args& positional,
                                               const py::kwargs& keywords) {
        return dispatch(name, overloads, positional, keywords);
      },
      py::name(name.c_str()));
}

}  // namespace warpmark
