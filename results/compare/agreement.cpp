#include "results/compare/agreement.h"

#include <algorithm>
#include <list>
#include <tuple>

namespace warpmark {
namespace {

struct Candidate {
  JudgedAnswer answer;
  const RunProblem* problem = nullptr;
  std::int64_t answer_id = 0;
  // The run's name within its sweep, which --answers-from keeps.
  std::string label;
  const Candidate* partner = nullptr;
};

std::vector<Candidate> candidates_of(const Store& store, const ComparedSide& side) {
  std::vector<Candidate> candidates;
  for (const Run& run : side.runs) {
    std::map<std::string, std::vector<Outcome>> by_problem;
    for (const Outcome& outcome : store.outcomes(run.id)) {
      if (outcome.answer_id) by_problem[outcome.problem_id].push_back(outcome);
    }
    const RunSpec& spec = run.spec;
    const std::string label =
        spec.name.substr(std::min(spec.sweep_name().size(), spec.name.size()));
    for (const RunProblem& problem : spec.problems) {
      for (const Outcome& outcome : by_problem[problem.id]) {
        candidates.push_back(
            {{spec.name, {run.id, problem.id, outcome.sample, outcome.turn}, outcome.status},
             &problem,
             outcome.answer_id.value(),
             label});
      }
    }
  }
  return candidates;
}

// Pairs those without a partner that have the same `key_of`, in order.
template <class KeyOf>
void pair_by(std::vector<Candidate>& ones, std::vector<Candidate>& others, KeyOf key_of) {
  std::map<decltype(key_of(ones.front())), std::list<Candidate*>> waiting;
  for (Candidate& other : others) {
    if (other.partner == nullptr) waiting[key_of(other)].push_back(&other);
  }
  for (Candidate& one : ones) {
    const auto queue = waiting.find(key_of(one));
    if (one.partner != nullptr || queue == waiting.end() || queue->second.empty()) continue;
    one.partner = queue->second.front();
    queue->second.front()->partner = &one;
    queue->second.pop_front();
  }
}

void count(const AnswerPair& pair, AgreementCounts& counts) {
  ++counts.answers;
  if (!pair.is_decided()) return;
  ++counts.decided;
  counts.same_status += pair.a.status == pair.b.status ? 1 : 0;
  counts.same_correctness +=
      (pair.a.status == Status::correct) == (pair.b.status == Status::correct) ? 1 : 0;
}

}  // namespace

bool AnswerPair::is_decided() const {
  const auto decides = [](Status status) {
    return !is_retried(status) && status != Status::unsupported;
  };
  return decides(a.status) && decides(b.status);
}

Agreement find_agreement(const Store& store, ComparedSide a, ComparedSide b) {
  Agreement agreement{std::move(a), std::move(b)};
  std::vector<Candidate> ones = candidates_of(store, agreement.a);
  std::vector<Candidate> others = candidates_of(store, agreement.b);
  const auto code = [](const Candidate& of) {
    return std::tuple(of.problem->id, of.problem->language, of.answer_id);
  };
  const auto code_and_sample = [&](const Candidate& of) {
    return std::tuple(code(of), of.answer.key.sample, of.answer.key.turn);
  };
  pair_by(ones, others,
          [&](const Candidate& of) { return std::pair(code_and_sample(of), of.label); });
  pair_by(ones, others, code_and_sample);
  pair_by(ones, others, code);

  for (const Candidate& one : ones) {
    if (one.partner == nullptr) continue;
    const AnswerPair& pair =
        agreement.pairs.emplace_back(AnswerPair{one.answer, one.partner->answer});
    count(pair, agreement.overall);
    count(pair, agreement.by_status_of_a[pair.a.status]);
    ++agreement.matrix[pair.a.status][pair.b.status];
    if (one.problem->source != one.partner->problem->source &&
        std::ranges::count(agreement.differing_problems, one.problem->id) == 0) {
      agreement.differing_problems.push_back(one.problem->id);
    }
  }
  agreement.only_in_a = std::ssize(ones) - agreement.overall.answers;
  agreement.only_in_b = std::ssize(others) - agreement.overall.answers;
  return agreement;
}

}  // namespace warpmark
