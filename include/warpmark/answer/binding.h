#pragma once

// Stands in for the part of pybind11 that nearly every extension keeps to: PYBIND11_MODULE and
// m.def. See binding_pybind11.h for the rest.

#ifndef WARPMARK_HAS_PYBIND11

#include "warpmark/answer/binding_table.h"

// NOLINTBEGIN(readability-identifier-naming): these are pybind11's and PyTorch's names.
namespace warpmark::binding {

template <class Callable>
struct WithPyTorchErrors {
  Callable callable;
};

template <class>
constexpr bool is_provided = false;

}  // namespace warpmark::binding

namespace torch {
inline namespace stand_in {

template <class Callable>
warpmark::binding::WithPyTorchErrors<Callable> wrap_pybind_function(Callable callable) {
  return {std::move(callable)};
}

}  // namespace stand_in
}  // namespace torch

namespace pybind11 {
// Keeps these symbols apart from the real ones, which are in the same process.
inline namespace stand_in {

struct none {};

template <class Value>
struct arg_with_default;

struct arg {
  constexpr explicit arg(const char* text = nullptr) : name(text) {}
  arg& noconvert(bool forbids = true) {
    may_convert = !forbids;
    return *this;
  }
  template <class Value>
  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  arg_with_default<Value> operator=(Value value) const {
    return {*this, std::move(value)};
  }

  const char* name;
  bool may_convert = true;
};

template <class Value>
struct arg_with_default : arg {
  Value value;
};

class module_ {
 public:
  explicit module_(warpmark::binding::Module& module) : module_of_runner_(module) {}

  template <class Callable, class... Extras>
  module_& def(const char* name, Callable callable, const Extras&... extras) {
    return add(name, new Callable(std::move(callable)), false, extras...);
  }
  template <class Callable, class... Extras>
  module_& def(const char* name, warpmark::binding::WithPyTorchErrors<Callable> wrapped,
               const Extras&... extras) {
    return add(name, new Callable(std::move(wrapped.callable)), true, extras...);
  }
  std::string& doc() { return doc_; }

  template <class Name>
  void attr(const Name& /*name*/) {
    static_assert(warpmark::binding::is_provided<Name>, WARPMARK_NEEDS_PYBIND11);
  }
  template <class Name, class... Rest>
  auto def_submodule(const Name& /*name*/, const Rest&... /*rest*/) {
    static_assert(warpmark::binding::is_provided<Name>, WARPMARK_NEEDS_PYBIND11);
  }

 private:
  template <class Callable, class... Extras>
  module_& add(const char* name, Callable* callable, bool has_pytorch_errors,
               const Extras&... extras) {
    constexpr const auto& signature = warpmark::binding::signature_of<Callable>();
    constexpr std::size_t names = (std::size_t{0} + ... + std::is_base_of_v<arg, Extras>);
    static_assert(names == 0 || names == signature.arity,
                  "m.def needs one py::arg for each of the function's parameters, or none");
    module_of_runner_.add_function(name, signature, callable, has_pytorch_errors);
    (annotate(extras), ...);
    return *this;
  }

  template <class Extra>
  void annotate(const Extra& /*docstring*/) {
    static_assert(std::is_convertible_v<const Extra&, const char*>, WARPMARK_NEEDS_PYBIND11);
  }
  void annotate(const arg& parameter) {
    module_of_runner_.name_next_parameter(parameter.name, parameter.may_convert);
  }
  template <class Value>
  void annotate(const arg_with_default<Value>& parameter) {
    annotate(static_cast<const arg&>(parameter));
    if constexpr (std::is_same_v<Value, none> || std::is_same_v<Value, std::nullopt_t>) {
      const std::nullptr_t nothing = nullptr;
      module_of_runner_.give_default(warpmark::binding::TypeOf<std::nullptr_t>::type, &nothing);
    } else {
      module_of_runner_.give_default(warpmark::binding::TypeOf<Value>::type, &parameter.value);
    }
  }

  warpmark::binding::Module& module_of_runner_;
  std::string doc_;
};

using module = module_;

}  // namespace stand_in
}  // namespace pybind11
// NOLINTEND(readability-identifier-naming)

// In two steps, since the name is usually the macro TORCH_EXTENSION_NAME.
#define PYBIND11_MODULE(name, variable, ...) WARPMARK_DEFINE_MODULE(name, variable)
#define WARPMARK_DEFINE_MODULE(name, variable)                           \
  static void warpmark_fill_##name(::pybind11::module_&);                \
  extern "C" [[gnu::visibility("default")]] void warpmark_module_##name( \
      ::warpmark::binding::Module& warpmark_table) {                     \
    ::pybind11::module_ warpmark_stand_in(warpmark_table);               \
    warpmark_fill_##name(warpmark_stand_in);                             \
  }                                                                      \
  void warpmark_fill_##name(::pybind11::module_&(variable))

#endif
