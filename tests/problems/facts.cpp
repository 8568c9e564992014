#include "tests/problems/facts.h"

#include <cmath>
#include <numeric>
#include <span>

#include "core/support/files.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

// FNV-1a
std::uint64_t name_hash(const std::string& name) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const unsigned char byte : name) hash = (hash ^ byte) * 0x100000001B3;
  return hash;
}

// The top 24 bits of SplitMix64.
std::uint64_t element_hash(std::uint64_t key, std::uint64_t index) {
  std::uint64_t z = key + (index + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return (z ^ (z >> 31)) >> 40;
}

double to_signed_unit(std::uint64_t hash) { return static_cast<double>(hash) / 0x1p23 - 1; }

Json default_fill(const std::string& name, const Array& array, bool is_weight) {
  if (!is_weight) return {{"offset", 0}, {"scale", 1}};
  if (array.shape.size() >= 2) {
    const std::int64_t fan_in = std::ssize(array.values) / array.shape[0];
    return {{"offset", 0}, {"scale", std::sqrt(6 / static_cast<double>(fan_in))}};
  }
  if (name.ends_with("weight") || name.ends_with("running_var")) {
    return {{"offset", 1}, {"scale", 0.25}};
  }
  return {{"offset", 0}, {"scale", 0.125}};
}

void softmax_rows(Array& array) {
  const auto columns = static_cast<std::size_t>(array.shape.back());
  for (std::size_t start = 0; start < array.values.size(); start += columns) {
    const auto row = std::span(array.values).subspan(start, columns);
    for (double& value : row) value = std::exp(value);
    const double sum = std::accumulate(row.begin(), row.end(), 0.0);
    for (double& value : row) value /= sum;
  }
}

void shape_square(Array& array, const std::string& form) {
  const std::int64_t n = array.shape.back();
  for (std::int64_t row = 0; row < n; ++row) {
    for (std::int64_t column = 0; column < row; ++column) {
      double& lower = array.values[row * n + column];
      double& upper = array.values[column * n + row];
      if (form == "symmetric") lower = upper = (lower + upper) / 2;
      if (form == "triu") lower = 0;
      if (form == "tril") upper = 0;
    }
  }
}

Array filled(const Json& tensor, bool is_weight) {
  const std::string name = tensor[0];
  Array array{tensor[1]};
  array.values.resize(
      std::accumulate(array.shape.begin(), array.shape.end(), std::size_t{1}, std::multiplies()));
  Json fill = default_fill(name, array, is_weight);
  fill.update(details_of(tensor).value("fill", Json::object()));
  const std::string form = fill.value("form", "");
  const bool is_sign = form == "sign";
  const std::uint64_t classes = is_sign || form == "bool" ? 2 : fill.value("classes", 0);
  const double offset = fill["offset"];
  const double scale = fill["scale"];
  const std::uint64_t key = name_hash(name);
  for (std::size_t i = 0; i < array.values.size(); ++i) {
    const std::uint64_t hash = element_hash(key, i);
    const double value =
        classes > 0 ? static_cast<double>(hash % classes) : offset + scale * to_signed_unit(hash);
    array.values[i] = is_sign ? 2 * value - 1 : value;
  }
  if (form == "softmax") softmax_rows(array);
  if (form == "symmetric" || form == "triu" || form == "tril") shape_square(array, form);
  return array;
}

}  // namespace

const std::map<std::string, Json>& problem_facts() {
  static const auto facts = [] {
    std::map<std::string, Json> by_id;
    const std::string text = read_file(WARPMARK_TESTS_DIR "/data/problem_facts.jsonl");
    for (const std::string& line : split(trim(text), '\n')) {
      const Json problem = Json::parse(line);
      by_id[problem["id"]] = problem;
    }
    return by_id;
  }();
  return facts;
}

Json details_of(const Json& tensor) { return tensor.size() > 2 ? tensor[2] : Json::object(); }

double signed_unit(const std::string& name, std::uint64_t index) {
  return to_signed_unit(element_hash(name_hash(name), index));
}

Arrays filled_tensors(const Json& facts) {
  Arrays arrays;
  for (const std::string role : {"inputs", "weights"}) {
    for (const Json& tensor : facts["small"][role]) {
      const Json details = details_of(tensor);
      if (details.contains("value") || details.value("fill", Json()) == "constant") continue;
      arrays[tensor[0]] = filled(tensor, role == "weights");
    }
  }
  return arrays;
}

}  // namespace warpmark
