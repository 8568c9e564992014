"""One module, bound by the table and by pybind11, must accept and refuse the same arguments."""

import unittest

import harness
import torch

SOURCE = r"""
int takes_int(int x) { return x; }
int64_t takes_long(int64_t x) { return x; }
size_t takes_size(size_t x) { return x; }
float takes_float(const float x) { return x; }
bool takes_bool(bool x) { return x; }
std::string takes_text(const std::string& a, const char* b) { return a + b; }
float takes_pointer(const float* x) { return *x; }
torch::Tensor& fills(torch::Tensor& x, int value) { return x.fill_(value); }
torch::Scalar returns_scalar() { return 2.5; }
void returns_nothing(torch::Tensor) {}
torch::Tensor returns_undefined() { return {}; }
bool has_bias(c10::optional<torch::Tensor> bias) { return bias.has_value(); }
std::vector<int64_t> takes_vector(std::vector<int64_t> x) { return x; }
int takes_array(const std::array<int, 2>& x) { return 10 * x[0] + x[1]; }
torch::Tensor makes(at::IntArrayRef shape, at::ScalarType type, torch::Device device) {
  return torch::zeros(shape, torch::dtype(type).device(device));
}
std::tuple<torch::Tensor, std::vector<torch::Tensor>, std::optional<int>> nests(
    std::vector<torch::Tensor> x, std::pair<int, bool> p) {
  return {x.at(p.first), x, p.second ? std::optional(7) : std::nullopt};
}
int has_default(int a, int b = 2) { return a + b; }
void throws(int kind) {
  TORCH_CHECK(kind != 0, "checked");
  TORCH_CHECK_INDEX(kind != 1, "indexed");
  if (kind == 2) throw std::invalid_argument("invalid");
  throw std::out_of_range("outside");
}
#define BIND(name) m.def(#name, torch::wrap_pybind_function(name), #name)
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.doc() = "An example";
  BIND(takes_int); BIND(takes_long); BIND(takes_size); BIND(takes_float); BIND(takes_bool);
  BIND(takes_text); BIND(takes_pointer); BIND(fills); BIND(returns_nothing); BIND(has_bias);
  BIND(returns_undefined); BIND(takes_vector); BIND(takes_array); BIND(makes); BIND(nests);
  BIND(has_default); BIND(returns_scalar); BIND(throws);
  m.def("throws_bare", &throws);
  m.def("chooses", [](double) { return "double"; }).def("chooses", [](int) { return "int"; });
  m.def("named", [base = 100](int a, int b, std::optional<int> c) {
    return base + 10 * a + b + c.value_or(0);
  }, "Adds", py::arg("a"), py::arg("b") = 5, py::arg("c") = py::none());
  m.def("exact", [](float x) { return x; }, py::arg("x").noconvert());
  MORE
}
"""


class Index:
    """Converts as NumPy's integers do."""

    def __index__(self):
        return 4


class Conversions:
    def assert_refuses(self, function, *arguments, **keywords):
        with self.assertRaisesRegex(TypeError, "incompatible function arguments"):
            function(*arguments, **keywords)

    def test_integers(self):
        for given, expected in [(3, 3), (True, 1), (Index(), 4), (torch.tensor(5).cuda(), 5)]:
            self.assertEqual(self.module.takes_int(given), expected)
        for given in [3.0, "3", None, 2**31, (3,), torch.ones(2)]:
            self.assert_refuses(self.module.takes_int, given)
        self.assertEqual(self.module.takes_long(2**40), 2**40)
        self.assert_refuses(self.module.takes_size, -1)

    def test_floats_bools_and_text(self):
        for given in [2, 2.0, torch.nn.Parameter(torch.tensor([2.0]))]:
            self.assertEqual(self.module.takes_float(given), 2.0)
        self.assert_refuses(self.module.takes_float, None)
        self.assertEqual(self.module.returns_scalar(), 2.5)
        self.assertEqual([self.module.takes_bool(x) for x in (1, 0.0, None)], [True, False, False])
        self.assert_refuses(self.module.takes_bool, "yes")
        self.assertEqual(self.module.takes_text("a", b"b"), "ab")
        self.assert_refuses(self.module.takes_text, 1, "b")

    def test_a_pointer_takes_a_number_and_no_tensor(self):
        self.assertEqual(self.module.takes_pointer(1.5), 1.5)
        self.assert_refuses(self.module.takes_pointer, torch.ones(4))

    def test_tensors(self):
        weight = torch.nn.Parameter(torch.zeros(2))
        self.assertIs(self.module.fills(weight, 3), weight)
        self.assertEqual(weight.tolist(), [3, 3])
        self.assertIsNone(self.module.returns_nothing(weight))
        self.assertIsNone(self.module.returns_undefined())
        for given in [None, 1.0, [weight]]:
            self.assert_refuses(self.module.returns_nothing, given)
        self.assertEqual([self.module.has_bias(x) for x in (weight, None)], [True, False])

    def test_sequences(self):
        for given in [(1, 2), [1, 2], torch.Size([1, 2]), range(1, 3)]:
            self.assertEqual(self.module.takes_vector(given), [1, 2])
            self.assertEqual(self.module.takes_array(given), 12)
        for given in [1, "12", [1.0, 2], None]:
            self.assert_refuses(self.module.takes_vector, given)
        self.assert_refuses(self.module.takes_array, (1, 2, 3))

    def test_shapes_dtypes_and_devices(self):
        made = self.module.makes(torch.Size([2, 3]), torch.int8, torch.device("cuda"))
        self.assertEqual((made.shape, made.dtype, made.is_cuda), ((2, 3), torch.int8, True))
        self.assert_refuses(self.module.makes, 2, torch.int8, torch.device("cpu"))
        self.assert_refuses(self.module.makes, [2], torch.int8, "cpu")

    def test_nested_results(self):
        a, b = torch.tensor(1), torch.tensor(2)
        self.assertEqual(self.module.nests((a, b), [1, True]), (b, [a, b], 7))
        self.assertEqual(self.module.nests([a], (0, False)), (a, [a], None))

    def test_cpp_defaults_and_names_are_unseen(self):
        self.assert_refuses(self.module.has_default, 1)
        self.assert_refuses(self.module.has_default, 1, b=2)
        self.assert_refuses(self.module.has_default, 1, 2, 3)

    def test_named_parameters(self):
        self.assertEqual(self.module.named(1), 115)
        self.assertEqual(self.module.named(c=1000, a=2), 1125)
        self.assert_refuses(self.module.named, 1, a=1)
        self.assert_refuses(self.module.named, 1, d=1)
        self.assert_refuses(self.module.exact, torch.tensor(1.0))

    def test_an_exact_overload_wins(self):
        self.assertEqual(self.module.chooses(1.5), "double")
        self.assertEqual(self.module.chooses(Index()), "int")

    def test_exceptions(self):
        wrapped = [RuntimeError, IndexError, RuntimeError, RuntimeError]
        bare = [RuntimeError, IndexError, ValueError, IndexError]
        for kind, message in enumerate(["checked", "indexed", "invalid", "outside"]):
            with self.assertRaisesRegex(wrapped[kind], f"^{message}$"):
                self.module.throws(kind)
            with self.assertRaisesRegex(bare[kind], f"^{message}$"):
                self.module.throws_bare(kind)


class WithTable(Conversions, unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.module = harness.load(SOURCE.replace("MORE", ""))

    def test_says_which_argument_is_wrong(self):
        with self.assertRaises(TypeError) as raised:
            self.module.has_default(1, 2.5)
        self.assertEqual(
            str(raised.exception),
            "has_default(): incompatible function arguments (int, float); "
            "it takes (int, int), and argument 2 cannot be 2.5",
        )


class WithPybind11(Conversions, unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        more = 'm.def("length", [](py::object x) { return py::len(x); });'
        cls.module = harness.load(SOURCE.replace("MORE", more))

    def test_takes_any_object(self):
        self.assertEqual(self.module.length("abc"), 3)

    def test_a_type_that_the_table_lacks_falls_back(self):
        module = harness.load("int count(std::set<int> x) { return x.size(); }", "", ["count"])
        self.assertEqual(module.count({1, 2}), 2)
