#pragma once

// tests/data/problem_facts.jsonl, and the rule by which its digests' tensors were filled.

#include <string>

#include "core/support/json.h"
#include "tests/problems/reference_run.h"

namespace warpmark {

// By id, in no useful order.
const std::map<std::string, Json>& problem_facts();

// The third element of a tensor's entry, which it may lack.
Json details_of(const Json& tensor);

// The value in [-1, 1) that element `index` of the tensor `name` is made from.
double signed_unit(const std::string& name, std::uint64_t index);

// Every input and weight at the small size, but for the constants.
Arrays filled_tensors(const Json& facts);

}  // namespace warpmark
