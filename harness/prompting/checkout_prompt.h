#pragma once

// Prompts in KernelBench's own words, which come from the user's checkout at run time.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/problem/catalog.h"
#include "core/settings/settings.h"
#include "results/records/run.h"

namespace warpmark {

std::vector<std::string> checkout_prompt_names();

// Runs the prompt constructor of `checkout`, or if that is empty, of the one that holds `problem`.
// The text becomes the variant's template, and so is stored with the run. Throws UsageError.
PromptVariant read_checkout_prompt(const std::string& name, const std::filesystem::path& checkout,
                                   const ProblemFile& problem, Precision precision,
                                   const std::string& backend);

// Nothing for a variant that is not from a checkout.
std::optional<std::string> fill_checkout_prompt(const PromptVariant& variant,
                                                std::string_view source);

}  // namespace warpmark
