#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace warpmark {

constexpr const char* python_worker = "warpmark-python-worker";

// Whether this build can load problems and answers in Python.
bool has_python_worker();

// Throws UsageError if this build has no Python.
void require_python();

// The interpreter that the Python worker embeds. Throws UsageError likewise.
std::filesystem::path python_program();

// Runs warpmark_host/<name>.py, for work that needs neither PyTorch nor a worker. The script gets
// `argument` as JSON, then the path where it writes its result, and none of our environment.
nlohmann::json run_python_script(const std::string& name, const nlohmann::json& argument);

}  // namespace warpmark
