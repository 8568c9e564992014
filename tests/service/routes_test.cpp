#include <set>

#include "core/support/errors.h"
#include "core/support/text.h"
#include "harness/feedback/reward.h"
#include "tests/service/fake_service.h"

namespace warpmark::service {
namespace {

using testing::HasSubstr;
using testing::Not;
using Routes = FakeService;

std::set<std::string> keys_of(const Json& object) {
  std::set<std::string> keys;
  for (const auto& field : object.items()) keys.insert(field.key());
  return keys;
}

TEST(Protocol, ARequestSurvivesTheWire) {
  const Settings settings{.size = Size::full,
                          .dims = {{"N", INT64_MAX}},
                          .precision = Precision::bf16,
                          .seed = UINT64_MAX,
                          .timeout_s = 0.1,
                          .with_profile = true};
  const EvaluationRequest full{requested(Catalog::built_in().find("1/19")),
                               requested(settings),
                               "",
                               true,
                               true,
                               Feedback::none,
                               R"({"speedup_cap":2})"};
  for (const EvaluationRequest& request : {full, EvaluationRequest{.problem = {"1/1"}}}) {
    EXPECT_EQ(parse_body(Json(request).dump()).get<EvaluationRequest>(), request);
  }
}

TEST_F(Routes, AReplyGetsItsVerdictFeedbackAndReward) {
  options.reward.correct_bonus = 1;
  options.reward.noise_margin = 0;
  start();
  const std::string code = "torch::Tensor forward(torch::Tensor x) { return x; }\n";
  Json json = evaluate({{"problem", "1/19"}, {"answer", "So:\n```cuda\n" + code + "```"}}).json();
  EXPECT_EQ(trim(seen().at(0).answer), trim(code));
  EXPECT_EQ(json["status"], "correct");
  EXPECT_EQ(json["reward"], 3);
  EXPECT_EQ(evaluate(ask("x", {{"reward", {{"speedup_cap", 1.5}}}})).json()["reward"], 2.5);

  json = evaluate(ask("wrong")).json();
  EXPECT_EQ(json["reward"], 0);
  EXPECT_EQ(json["reward_reason"], "failed");
  EXPECT_THAT(json["feedback"].get<std::string>(), HasSubstr("It differs."));
  EXPECT_EQ(evaluate(ask("wrong", {{"feedback", "none"}})).json()["feedback"], "");
  EXPECT_EQ(evaluate(ask("x", {{"feedback", "profile"}})).json()["settings"]["with_profile"], true);
  expect_error(evaluate(ask("faulty")), 422, "the problem is faulty");
}

TEST_F(Routes, EachRequestHasNewInputsUnlessItGivesASeed) {
  start();
  const Json first = evaluate(ask("x")).json();
  evaluate(ask("x"));
  evaluate(ask("x", {{"seed", UINT64_MAX}}));
  EXPECT_EQ(first.at("settings").at("seed"), seen().at(0).settings.seed);
  EXPECT_NE(seen().at(0).settings.seed, seen().at(1).settings.seed);
  EXPECT_EQ(seen().at(2).settings.seed, UINT64_MAX);
}

TEST_F(Routes, TheServersSeedIsTheDefault) {
  shared.seed = 7;
  start();
  evaluate(ask("x"));
  EXPECT_EQ(seen().at(0).settings.seed, 7);
}

TEST_F(Routes, AMisspelledDimensionIsRefusedExceptInASweep) {
  start();
  expect_error(evaluate(ask("x", {{"dims", {{"n", 4}}}})), 422, "unknown dimension 'n'");
  EXPECT_EQ(evaluate(ask("x", {{"dims", {{"n", 4}}}, {"allow_unused_dims", true}})).status, 200);
}

TEST_F(Routes, ProblemsAreListedDescribedAndPrompted) {
  start();
  const Json problems = call("GET", "/v1/problems").json().at("problems");
  EXPECT_EQ(problems.size(), Catalog::built_in().problems().size());
  EXPECT_FALSE(problems.at(0).contains("path"));

  const std::string prompt =
      call("GET", "/v1/problems/1/19/prompt?variant=zero-shot&dim=N=77").json().at("prompt");
  EXPECT_THAT(prompt, HasSubstr("torch::relu"));
  EXPECT_THAT(prompt, HasSubstr("N = 77"));
  expect_error(call("GET", "/v1/problems/1/999/prompt"), 404, "unknown problem");
  expect_error(call("GET", "/v1/problems/1/19/prompt?sise=full"), 400, "unknown parameter");

  EXPECT_EQ(call("POST", "/v1/describe", R"({"problem": "1/19"})").json()["dims"]["N"], 8);
  expect_error(call("POST", "/v1/describe", R"({"problem": "1/19", "trial": true})"), 422, "NaN");
  const Reply wrong_method = call("GET", "/v1/evaluate");
  EXPECT_EQ(wrong_method.status, 405);
  EXPECT_THAT(wrong_method.head, HasSubstr("Allow: POST"));
}

TEST_F(Routes, MetricsCountWithoutLabelsFromClients) {
  start();
  for (const char* answer : {"x", "wrong", "wrong"}) evaluate(ask(answer));
  call("GET", "/chosen-by-a-client");
  call("GET", "/v1/batches/chosen-by-a-client");
  const std::string text = call("GET", "/metrics").body;
  for (const std::string line :
       {R"(verdicts_total{status="wrong_output"} 2)", R"(verdicts_total{status="timeout"} 0)",
        R"(http_responses_total{route="POST /v1/evaluate",code="200"} 3)",
        R"(http_responses_total{route="other",code="404"} 1)",
        R"(evaluation_seconds_bucket{le="+Inf"} 3)", "evaluation_seconds_count 3",
        R"(device_verdicts_total{device="virtual"} 3)", "queue_size 0"}) {
    EXPECT_THAT(text, HasSubstr("\nwarpmark_" + line + "\n"));
  }
  EXPECT_THAT(text, Not(HasSubstr("chosen-by-a-client")));
}

TEST_F(Routes, OpenApiHasExactlyTheRoutes) {
  start();
  const Json document = call("GET", "/openapi.json").json();
  std::set<std::string> served;
  for (const Service::Route& route : Service::routes()) {
    served.insert(to_lower(route.method) + " " + std::string(route.path));
  }
  std::set<std::string> described;
  for (const auto& path : document.at("paths").items()) {
    for (const std::string& method : keys_of(path.value())) {
      described.insert(method + " " + path.key());
    }
  }
  EXPECT_EQ(described, served);
  const Json leaves = document.flatten();
  for (const auto& leaf : leaves.items()) {
    if (!leaf.key().ends_with("/$ref")) continue;
    const std::string target = leaf.value();
    EXPECT_TRUE(document.contains(Json::json_pointer(target.substr(1)))) << target;
  }
}

TEST_F(Routes, OpenApiHasExactlyTheFieldsAndNames) {
  start();
  const Json schemas = call("GET", "/openapi.json").json().at("components").at("schemas");
  const std::map<std::string, Json> examples{
      {"EvaluationRequest", EvaluationRequest()},
      {"DescriptionRequest", DescriptionRequest()},
      {"SentProblem", Json(DescriptionRequest{.problem = {.source = "x"}})["problem"]},
      {"RewardOptions", RewardOptions()},
      {"Evaluation", evaluate(ask("x")).json()},
      {"Batch", submit(1).json()},
      {"Problem", call("GET", "/v1/problems").json()["problems"][0]},
      {"Prompt", call("GET", "/v1/problems/1/19/prompt").json()},
      {"Health", call("GET", "/healthz").json()},
      {"Server", call("GET", "/v1/device").json()}};
  for (const auto& [name, example] : examples) {
    EXPECT_EQ(keys_of(schemas.at(name).at("properties")), keys_of(example)) << name;
  }
  const std::map<std::string, Json> names{
      {"Size", all_values<Size>()},         {"Protocol", all_values<Protocol>()},
      {"Baseline", all_values<Baseline>()}, {"Language", all_values<Language>()},
      {"Feedback", all_values<Feedback>()}, {"RewardReason", all_values<RewardReason>()},
      {"Status", all_values<Status>()}};
  for (const auto& [name, values] : names) EXPECT_EQ(schemas.at(name).at("enum"), values) << name;
}

TEST_F(Routes, OpenApiHasTheRangeOfEachRewardOption) {
  start();
  const Json schemas = call("GET", "/openapi.json").json().at("components").at("schemas");
  for (const auto& option : schemas.at("RewardOptions").at("properties").items()) {
    if (option.value().at("type") != "number") continue;
    SCOPED_TRACE(option.key());
    const auto set_to = [&](double value) { change_reward_options({}, {{option.key(), value}}); };
    const double least = option.value().at("minimum");
    const double most = option.value().at("maximum");
    EXPECT_NO_THROW(set_to(least));
    EXPECT_NO_THROW(set_to(most));
    EXPECT_THROW(set_to(least - 0.001), UsageError);
    EXPECT_THROW(set_to(most + 0.001), UsageError);
  }
}

}  // namespace
}  // namespace warpmark::service
