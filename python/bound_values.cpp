#include "python/bound_values.h"

#include <fmt/ranges.h>
#include <pybind11/stl.h>
#include <torch/csrc/utils/pybind.h>

namespace warpmark {
namespace {

using binding::Shape;
using binding::Type;

struct Leaf {
  const char* name;
  std::shared_ptr<void> (*load)(py::handle object, bool may_convert);
  py::object (*to_python)(const void* value);
};

template <class T>
constexpr const char* leaf_name() {
  if (std::is_same_v<T, at::Tensor>) return "Tensor";
  if (std::is_same_v<T, bool>) return "bool";
  if (std::is_integral_v<T>) return "int";
  if (std::is_floating_point_v<T>) return "float";
  if (std::is_same_v<T, at::Scalar>) return "Number";
  if (std::is_same_v<T, at::ScalarType>) return "torch.dtype";
  if (std::is_same_v<T, at::Device>) return "torch.device";
  if (std::is_same_v<T, at::IntArrayRef>) return "list[int]";
  return std::is_same_v<T, std::nullptr_t> ? "None" : "str";
}

template <class T>
std::shared_ptr<void> load_leaf(py::handle object, bool may_convert) {
  // A view points into its caster.
  struct Loaded {
    py::detail::make_caster<T> caster;
    std::optional<T> value;
  };
  const auto loaded = std::make_shared<Loaded>();
  if (!loaded->caster.load(object, may_convert)) return nullptr;
  T& value = loaded->value.emplace(py::detail::cast_op<T>(loaded->caster));
  return {loaded, static_cast<void*>(&value)};
}

template <class T>
py::object leaf_to_python(const void* value) {
  auto object = py::reinterpret_steal<py::object>(py::detail::make_caster<T>::cast(
      *static_cast<const T*>(value), py::return_value_policy::copy, {}));
  if (!object) throw py::error_already_set();
  return object;
}

template <class... Types>
constexpr std::array<Leaf, sizeof...(Types)> leaves_of(binding::List<Types...> /*types*/) {
  return {Leaf{leaf_name<Types>(), &load_leaf<Types>, &leaf_to_python<Types>}...};
}

constexpr auto leaves = leaves_of(binding::Leaves());

const Type& element_type(const Type& type, std::size_t index) {
  return *type.elements[type.shape == Shape::tuple ? index : 0];
}

// Nothing if `object` has not that shape.
std::optional<std::vector<py::object>> elements_of(const Type& type, py::handle object,
                                                   bool may_convert) {
  using Objects = std::vector<py::object>;
  const auto whole = py::reinterpret_borrow<py::object>(object);
  if (type.shape == Shape::optional) return object.is_none() ? Objects() : Objects{whole};
  if (type.shape == Shape::tuple && !py::isinstance<py::sequence>(object)) return std::nullopt;
  py::detail::make_caster<Objects> caster;
  if (!caster.load(object, may_convert)) return std::nullopt;
  Objects& elements = caster;
  if (type.shape != Shape::vector && elements.size() != type.number) return std::nullopt;
  return std::move(elements);
}

class ElementsToPython final : public binding::Visitor {
 public:
  explicit ElementsToPython(const Type& type) : type_(type) {}

  void visit(const void* value) override {
    elements_.append(to_python(element_type(type_, elements_.size()), value));
  }
  const py::list& elements() const { return elements_; }

 private:
  const Type& type_;
  py::list elements_;
};

}  // namespace

// NOLINTBEGIN(misc-no-recursion): as deep as a C++ type is nested.

void* BoundValues::load(const Type& type, py::handle object, bool may_convert) {
  if (type.shape == Shape::leaf) {
    return owned_.emplace_back(leaves.at(type.number).load(object, may_convert)).get();
  }
  auto objects = elements_of(type, object, may_convert);
  if (!objects) return nullptr;
  std::vector<void*> elements;
  for (const py::object& element : *objects) {
    elements.push_back(load(element_type(type, elements.size()), element, may_convert));
    if (elements.back() == nullptr) return nullptr;
  }
  return owned_.emplace_back(type.assemble(elements.data(), elements.size()), type.destroy).get();
}

py::object to_python(const Type& type, const void* value) {
  if (type.shape == Shape::leaf) return leaves.at(type.number).to_python(value);
  ElementsToPython visitor(type);
  type.visit_elements(value, visitor);
  const py::list& elements = visitor.elements();
  if (type.shape == Shape::optional) return elements.empty() ? py::none() : py::object(elements[0]);
  if (type.shape == Shape::tuple) return py::tuple(elements);
  return elements;
}

std::string name_of(const Type& type) {
  if (type.shape == Shape::leaf) return leaves.at(type.number).name;
  if (type.shape == Shape::optional) return name_of(element_type(type, 0)) + " | None";
  if (type.shape == Shape::vector) return fmt::format("list[{}]", name_of(element_type(type, 0)));
  std::vector<std::string> names;
  names.reserve(type.number);
  for (std::size_t i = 0; i < type.number; ++i) names.push_back(name_of(element_type(type, i)));
  return fmt::format("tuple[{}]", fmt::join(names, ", "));
}

// NOLINTEND(misc-no-recursion)

}  // namespace warpmark
