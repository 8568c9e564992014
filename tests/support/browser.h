#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/support/files.h"
#include "core/support/json.h"
#include "sandbox/file_descriptor.h"
#include "sandbox/processes/process.h"

namespace warpmark {

// Chromium or Chrome on PATH.
std::optional<std::filesystem::path> find_chromium();

// One tab of a headless Chromium that can resolve no host, driven through its DevTools pipe.
// Everything throws std::runtime_error, also for an exception in a script.
class Browser {
 public:
  explicit Browser(const std::filesystem::path& chromium);

  // Returns once the page has loaded.
  void open(const std::filesystem::path& page);
  Json evaluate(const std::string& expression);
  // With the mouse, on the element that a JavaScript expression gives.
  void click(const std::string& element);
  // "Enter", "Escape", "Tab", "ArrowDown" or "ArrowRight".
  void press(const std::string& key);
  // Into whatever has the focus.
  void type(const std::string& text);
  void set_window(int width, int height, bool is_dark = false);
  void save_screenshot(const std::filesystem::path& png);
  // Any method of the DevTools protocol.
  Json call(const std::string& method, const Json& parameters = Json::object());

  // Exceptions, and all that the page or the browser wrote to the console.
  const std::vector<std::string>& complaints() const { return complaints_; }
  // The address of each, the page's own included.
  const std::vector<std::string>& requests() const { return requests_; }

 private:
  Browser(const std::filesystem::path& chromium, std::pair<FileDescriptor, FileDescriptor> ends);
  Json receive();

  TemporaryFolder profile_;
  OutputCapture output_;
  FileDescriptor pipe_;
  Process process_;
  std::string unread_;
  std::string session_;
  int last_id_ = 0;
  bool has_loaded_ = false;
  std::vector<std::string> complaints_;
  std::vector<std::string> requests_;
};

}  // namespace warpmark
