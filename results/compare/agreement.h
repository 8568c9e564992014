#pragma once

// How far two sets of verdicts agree on the same answers.

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "results/store/store.h"

namespace warpmark {

struct JudgedAnswer {
  std::string run;
  AttemptKey key;
  Status status = Status::harness_error;
};

// The same code for the same problem, as each side judged it.
struct AnswerPair {
  JudgedAnswer a;
  JudgedAnswer b;

  // Whether both verdicts say something of the answer, and not just of a device or a harness.
  bool is_decided() const;
  bool is_disagreement() const { return is_decided() && a.status != b.status; }
};

struct AgreementCounts {
  std::int64_t answers = 0;
  std::int64_t decided = 0;
  // Both among the decided.
  std::int64_t same_status = 0;
  std::int64_t same_correctness = 0;
};

// A run, or the runs of a sweep.
struct ComparedSide {
  std::string name;
  std::vector<Run> runs;
};

struct Agreement {
  ComparedSide a;
  ComparedSide b;
  // In the order of A's runs and problems.
  std::vector<AnswerPair> pairs;
  // Judged answers without a partner.
  std::int64_t only_in_a = 0;
  std::int64_t only_in_b = 0;
  // The ids of those with a pair whose source is not the same on both sides.
  std::vector<std::string> differing_problems;

  AgreementCounts overall;
  std::map<Status, AgreementCounts> by_status_of_a;
  // By A's status, then B's. Only what occurs.
  std::map<Status, std::map<Status, std::int64_t>> matrix;
};

// An answer that occurs several times is paired with the one in the same place if there is one.
Agreement find_agreement(const Store& store, ComparedSide a, ComparedSide b);

// Both take the messages from the store.
std::string format_agreement(const Store& store, const Agreement& agreement);
nlohmann::json agreement_json(const Store& store, const Agreement& agreement);

}  // namespace warpmark
