#include "harness/sweep/planned_models.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/support/text.h"

namespace warpmark {
namespace {

constexpr std::size_t max_label_bytes = 100;

std::string model_of(const ModelTable& table) { return *table.values.text("model"); }

std::string provider_of(const std::string& model) { return model.substr(0, model.find(':')); }

// Models that are typed replace the file's, and keep what the file says about them.
std::vector<ModelTable> choose_models(const GivenValues& flags, const SweepFile& file) {
  if (!flags.has("model")) return file.models;
  std::vector<ModelTable> chosen;
  for (const std::string& model : flags.items("model")) {
    const std::size_t before = chosen.size();
    std::ranges::copy_if(file.models, std::back_inserter(chosen),
                         [&](const ModelTable& table) { return model_of(table) == model; });
    if (chosen.size() > before) continue;
    chosen.emplace_back().values.set(*find_key("model"), {model}, "--model " + model);
  }
  return chosen;
}

ProviderOptions provider_options(const GivenValues& given) {
  ProviderOptions options;
  options.base_url = given.text("base_url").value_or("");
  options.generation = {
      .temperature = given.number("temperature"),
      .max_tokens = given.whole_number<std::int64_t>("max_tokens"),
      .top_p = given.number("top_p"),
      .reasoning_effort = given.text("reasoning_effort"),
      .reasoning_budget_tokens = given.whole_number<std::int64_t>("reasoning_budget"),
      .extra_body = given.text("extra_body")};
  options.api_key_variable = given.text("api_key_variable").value_or("");
  options.requests_per_minute = given.number("requests_per_minute");
  options.tokens_per_minute = given.number("tokens_per_minute");
  options.request_timeout_s = given.number("request_timeout").value_or(options.request_timeout_s);
  options.stall_timeout_s = given.number("stall_timeout");
  return options;
}

// A slash would pass for a part of the run's name, and the rest would need quoting in a shell.
std::string safe_label(std::string text) {
  constexpr std::string_view marks = "._-:+@";
  for (char& c : text) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && marks.find(c) == marks.npos) c = '-';
  }
  if (text.find_first_not_of('.') == std::string::npos) return "model";
  return text.substr(0, max_label_bytes);
}

// "Llama-3.1-70B" for "together:meta-llama/Llama-3.1-70B".
std::string short_label(const std::string& model) {
  std::string name = model.substr(model.find(':') + 1);
  while (name.ends_with('/')) name.pop_back();
  return safe_label(name.substr(name.rfind('/') + 1));
}

std::string label_of(const ModelTable& table, const std::vector<ModelTable>& all) {
  if (const auto label = table.values.text("label")) {
    if (safe_label(*label) == *label) return *label;
    throw UsageError(fmt::format("{}: use up to {} letters, digits and . _ - : + @, as in '{}'",
                                 table.values.origin("label"), max_label_bytes,
                                 safe_label(*label)));
  }
  const std::string model = model_of(table);
  const bool is_ambiguous = std::ranges::any_of(all, [&](const ModelTable& other) {
    return !other.values.has("label") && model_of(other) != model &&
           to_lower(short_label(model_of(other))) == to_lower(short_label(model));
  });
  return is_ambiguous ? safe_label(model) : short_label(model);
}

void check_label_is_new(const PlannedModel& model, const ModelTable& table,
                        const std::vector<PlannedModel>& earlier) {
  for (const PlannedModel& other : earlier) {
    if (to_lower(other.label) != to_lower(model.label)) continue;
    throw UsageError(fmt::format(
        "{}: two models are both called '{}'; give each its own label in a [[models]] table",
        table.values.origin(table.values.has("label") ? "label" : "model"), model.label));
  }
}

class Pricing {
 public:
  Pricing(const GivenValues& flags, const GivenValues& given)
      : is_list_typed_(flags.has("prices")), given_(given) {
    if (!given.has("prices")) return;
    list_ =
        blaming(given.origin("prices"), [&] { return read_prices_file(*given.text("prices")); });
  }

  std::optional<Prices> of(const std::string& model, const std::optional<Prices>& own) const {
    const auto listed = list_.find(price_name(model));
    if (listed != list_.end() && (is_list_typed_ || !own)) return listed->second;
    if (own || !given_.has("max_cost")) return own;
    if (provider_of(model) == "dir") return Prices();
    throw UsageError(fmt::format("{}: it needs the prices of {}; {}", given_.origin("max_cost"),
                                 model, advice(model)));
  }

 private:
  std::string advice(const std::string& model) const {
    if (list_.empty()) return "give them with --prices FILE, or in its [[models]] table";
    std::vector<std::string> names;
    names.reserve(list_.size());
    for (const auto& [name, prices] : list_) names.push_back(name);
    return fmt::format("the nearest in {} is '{}'", *given_.text("prices"),
                       nearest_name(model, names));
  }

  bool is_list_typed_;
  GivenValues given_;
  PriceList list_;
};

}  // namespace

std::vector<PlannedModel> plan_models(const GivenValues& flags, const SweepFile& file) {
  const Pricing pricing(flags, flags.over(file.top));
  const std::vector<ModelTable> tables = choose_models(flags, file);
  std::vector<PlannedModel> models;
  for (const ModelTable& table : tables) {
    PlannedModel model{.label = label_of(table, tables), .model = model_of(table)};
    GivenValues given = flags.over(table.values);
    if (const auto server = file.providers.find(provider_of(model.model));
        server != file.providers.end()) {
      given = given.over(server->second);
    }
    given = given.over(file.top);
    model.provider = provider_options(given);
    model.requests_at_once =
        given.whole_number<int>("concurrency").value_or(model.requests_at_once);
    model.model = blaming(table.values.origin("model"),
                          [&] { return checked_model(model.model, model.provider); });
    model.prices = pricing.of(model.model, table.prices);
    check_label_is_new(model, table, models);
    models.push_back(std::move(model));
  }
  return models;
}

}  // namespace warpmark
