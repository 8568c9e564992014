#pragma once

// Describes an extension's functions as plain data, from which the runner makes a Python module.
// The conversions are compiled once, into the runner, so a signature costs the answer one short
// function where pybind11 costs seconds.

#include <ATen/core/Tensor.h>

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

// The compiler looks for this text among its errors, and then tries again with pybind11 itself.
#define WARPMARK_NEEDS_PYBIND11 "this binding needs the whole of pybind11"

namespace warpmark::binding {

template <class... Types>
struct List {};

// The types that have no parts. The runner converts them with pybind11's and PyTorch's casters.
using Leaves = List<at::Tensor, int, long, float, double, bool, long long, short, signed char,
                    unsigned, unsigned long, unsigned long long, unsigned short, unsigned char,
                    std::string, std::string_view, const char*, at::Scalar, at::ScalarType,
                    at::Device, at::IntArrayRef, std::nullptr_t>;

enum class Shape { leaf, optional, vector, array, tuple };

// Is shown values that live only as long as the call to `visit`.
class Visitor {
 public:
  virtual void visit(const void* value) = 0;

 protected:
  ~Visitor() = default;
};

struct Type {
  Shape shape = Shape::leaf;
  // A leaf's place in Leaves, or the length of an array or a tuple.
  std::size_t number = 0;
  // One for each element of a tuple, and one for all the elements of anything else.
  const Type* const* elements = nullptr;
  // A new value with copies of these elements.
  void* (*assemble)(void* const* elements, std::size_t count) = nullptr;
  void (*destroy)(void* value) = nullptr;
  void (*visit_elements)(const void* value, Visitor& visitor) = nullptr;
};

struct Signature {
  std::size_t arity;
  const Type* const* parameters;
  // Null for void.
  const Type* result;
  void (*call)(void* callable, void* const* arguments, Visitor& result);
};

// What an extension's PYBIND11_MODULE block tells the runner.
class Module {
 public:
  // `callable` lives for good. The next two calls are about the function that was added last.
  virtual void add_function(const char* name, const Signature& signature, void* callable,
                            bool has_pytorch_errors) = 0;
  virtual void name_next_parameter(const char* name, bool may_convert) = 0;
  virtual void give_default(const Type& type, const void* value) = 0;

 protected:
  ~Module() = default;
};

// Exported as warpmark_module_NAME.
using ModuleFunction = void(Module& module);

template <class T, class... Types>
constexpr std::size_t place_among(List<Types...> /*types*/) {
  std::size_t place = 0;
  (void)((std::is_same_v<T, Types> || (++place, false)) || ...);
  return place;
}

template <class T>
struct TypeOf {
  static_assert(place_among<T>(Leaves()) != place_among<void>(Leaves()), WARPMARK_NEEDS_PYBIND11);
  static constexpr Type type{Shape::leaf, place_among<T>(Leaves())};
};

template <class T>
void destroy(void* value) {
  delete static_cast<T*>(value);
}

template <class T, Shape Kind, std::size_t Length, class Parts, class... Elements>
struct Composite {
  static constexpr const Type* elements[] = {&TypeOf<Elements>::type...};
  static constexpr Type type{
      Kind, Length, elements, &Parts::assemble, &destroy<T>, &Parts::visit_elements};
};

template <class T>
struct OptionalParts {
  static void* assemble(void* const* elements, std::size_t count) {
    return count == 0 ? new std::optional<T>() : new std::optional<T>(*static_cast<T*>(*elements));
  }
  static void visit_elements(const void* value, Visitor& visitor) {
    const auto& optional = *static_cast<const std::optional<T>*>(value);
    if (optional) visitor.visit(&*optional);
  }
};

template <class T>
struct VectorParts {
  static void* assemble(void* const* elements, std::size_t count) {
    auto* vector = new std::vector<T>();
    for (std::size_t i = 0; i < count; ++i) vector->push_back(*static_cast<T*>(elements[i]));
    return vector;
  }
  static void visit_elements(const void* value, Visitor& visitor) {
    for (const T& element : *static_cast<const std::vector<T>*>(value)) visitor.visit(&element);
  }
};

// For arrays, tuples and pairs.
template <class T, class Indices = std::make_index_sequence<std::tuple_size_v<T>>>
struct TupleParts;
template <class T, std::size_t... Index>
struct TupleParts<T, std::index_sequence<Index...>> {
  static void* assemble(void* const* elements, std::size_t /*count*/) {
    return new T{*static_cast<std::tuple_element_t<Index, T>*>(elements[Index])...};
  }
  static void visit_elements(const void* value, Visitor& visitor) {
    (visitor.visit(&std::get<Index>(*static_cast<const T*>(value))), ...);
  }
};

template <class T>
struct TypeOf<std::optional<T>>
    : Composite<std::optional<T>, Shape::optional, 0, OptionalParts<T>, T> {};
template <class T>
struct TypeOf<std::vector<T>> : Composite<std::vector<T>, Shape::vector, 0, VectorParts<T>, T> {};
template <class T, std::size_t Length>
struct TypeOf<std::array<T, Length>>
    : Composite<std::array<T, Length>, Shape::array, Length, TupleParts<std::array<T, Length>>, T> {
};
template <class First, class... Rest>
struct TypeOf<std::tuple<First, Rest...>>
    : Composite<std::tuple<First, Rest...>, Shape::tuple, 1 + sizeof...(Rest),
                TupleParts<std::tuple<First, Rest...>>, First, Rest...> {};
template <class First, class Second>
struct TypeOf<std::pair<First, Second>>
    : Composite<std::pair<First, Second>, Shape::tuple, 2, TupleParts<std::pair<First, Second>>,
                First, Second> {};

template <class Declared>
struct Parameter {
  using Value = std::remove_cvref_t<Declared>;
  static Value& from(void* argument) { return *static_cast<Value*>(argument); }
};
template <class T>
struct Parameter<T&&> {
  using Value = std::remove_cv_t<T>;
  static Value&& from(void* argument) { return std::move(*static_cast<Value*>(argument)); }
};
// As in pybind11, `float*` takes a Python number, and points to the host's copy of it.
template <class T>
struct Parameter<T*> {
  using Value = std::remove_cv_t<T>;
  static Value* from(void* argument) { return static_cast<Value*>(argument); }
};
template <>
struct Parameter<const char*> {
  using Value = const char*;
  static Value from(void* argument) { return *static_cast<Value*>(argument); }
};

template <class Callable, class Function, class Indices>
struct SignatureOf;
template <class Callable, class Result, class... Declared, std::size_t... Index>
struct SignatureOf<Callable, Result(Declared...), std::index_sequence<Index...>> {
  static void call(void* callable, [[maybe_unused]] void* const* arguments, Visitor& result) {
    Callable& function = *static_cast<Callable*>(callable);
    if constexpr (std::is_void_v<Result>) {
      function(Parameter<Declared>::from(arguments[Index])...);
    } else {
      const auto& value = function(Parameter<Declared>::from(arguments[Index])...);
      result.visit(&value);
    }
  }
  static constexpr const Type* result_type() {
    if constexpr (std::is_void_v<Result>) {
      return nullptr;
    } else {
      return &TypeOf<std::remove_cvref_t<Result>>::type;
    }
  }
  static constexpr const Type* parameters[] = {
      &TypeOf<typename Parameter<Declared>::Value>::type..., nullptr};
  static constexpr Signature signature{sizeof...(Declared), parameters, result_type(), &call};
};

// Only their types are of use: that of a function pointer, or of a lambda's call operator.
template <class Callable, class Result, class... Declared>
SignatureOf<Callable, Result(Declared...), std::index_sequence_for<Declared...>> describe(
    Result (*)(Declared...));
template <class Callable, class Result, class Lambda, class... Declared>
SignatureOf<Callable, Result(Declared...), std::index_sequence_for<Declared...>> describe(
    Result (Lambda::*)(Declared...) const);
template <class Callable, class Result, class Lambda, class... Declared>
SignatureOf<Callable, Result(Declared...), std::index_sequence_for<Declared...>> describe(
    Result (Lambda::*)(Declared...));

template <class Callable>
constexpr const Signature& signature_of() {
  if constexpr (std::is_pointer_v<Callable>) {
    return decltype(describe<Callable>(Callable()))::signature;
  } else {
    return decltype(describe<Callable>(&Callable::operator()))::signature;
  }
}

}  // namespace warpmark::binding
