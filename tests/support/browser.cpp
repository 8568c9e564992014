#include "tests/support/browser.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "core/support/errors.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

std::pair<FileDescriptor, FileDescriptor> make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("cannot make a socket pair");
  }
  return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

// Chromium reads descriptor 3 and writes to 4. Its own sandbox does not start under root.
constexpr const char* start_script =
    R"(exec "$0" --headless --remote-debugging-pipe --user-data-dir="$1" --no-sandbox )"
    "--disable-gpu --disable-dev-shm-usage --no-first-run --disable-background-networking "
    "--disable-component-update --disable-crash-reporter --no-proxy-server "
    "'--host-resolver-rules=MAP * ~NOTFOUND' --hide-scrollbars about:blank 4>&3";

}  // namespace

std::optional<std::filesystem::path> find_chromium() {
  const char* folders = std::getenv("PATH");
  for (const std::filesystem::path folder : split(folders == nullptr ? "" : folders, ':')) {
    for (const char* name : {"chromium", "chromium-browser", "google-chrome"}) {
      if (access((folder / name).c_str(), X_OK) == 0) return folder / name;
    }
  }
  return std::nullopt;
}

Browser::Browser(const std::filesystem::path& chromium) : Browser(chromium, make_socket_pair()) {
  const Json tab = call("Target.createTarget", {{"url", "about:blank"}});
  session_ = call("Target.attachToTarget", {{"targetId", tab.at("targetId")}, {"flatten", true}})
                 .at("sessionId");
  for (const char* domain : {"Page", "Runtime", "Log", "Network"}) {
    call(fmt::format("{}.enable", domain));
  }
  call("Emulation.setFocusEmulationEnabled", {{"enabled", true}});
  set_window(1280, 900);
}

Browser::Browser(const std::filesystem::path& chromium,
                 std::pair<FileDescriptor, FileDescriptor> ends)
    : pipe_(std::move(ends.first)),
      process_({.arguments = {"/bin/sh", "-c", start_script, chromium, profile_.path()},
                .environment = {"PATH=/usr/bin:/bin", "HOME=" + profile_.path().string(),
                                "TMPDIR=" + profile_.path().string()},
                .output = output_.descriptor(),
                .passed = ends.second.number()}) {}

Json Browser::receive() {
  std::size_t end = unread_.find('\0');
  while (end == std::string::npos) {
    std::array<char, 1 << 16> bytes{};
    pollfd waiting{pipe_.number(), POLLIN, 0};
    const ssize_t count =
        poll(&waiting, 1, 120'000) > 0 ? read(pipe_.number(), bytes.data(), bytes.size()) : 0;
    if (count <= 0) throw std::runtime_error("Chromium does not answer: " + output_.tail(2000));
    unread_.append(bytes.data(), count);
    end = unread_.find('\0', unread_.size() - count);
  }
  Json message = Json::parse(unread_.substr(0, end));
  unread_.erase(0, end + 1);
  const std::string event = message.value("method", "");
  if (event == "Page.loadEventFired") has_loaded_ = true;
  if (event == "Network.requestWillBeSent")
    requests_.push_back(message["params"]["request"]["url"]);
  if (event == "Runtime.exceptionThrown" || event == "Runtime.consoleAPICalled" ||
      event == "Log.entryAdded") {
    complaints_.push_back(dump_json(message["params"]));
  }
  return message;
}

Json Browser::call(const std::string& method, const Json& parameters) {
  Json request{{"id", ++last_id_}, {"method", method}, {"params", parameters}};
  if (!session_.empty()) request["sessionId"] = session_;
  const std::string text = dump_json(request) + '\0';
  if (send(pipe_.number(), text.data(), text.size(), MSG_NOSIGNAL) != std::ssize(text)) {
    throw std::runtime_error("Chromium does not listen: " + output_.tail(2000));
  }
  while (true) {
    Json message = receive();
    if (message.value("id", 0) != last_id_) continue;
    if (message.contains("error")) throw std::runtime_error(method + dump_json(message["error"]));
    return message["result"];
  }
}

void Browser::open(const std::filesystem::path& page) {
  evaluate("0");
  has_loaded_ = false;
  call("Page.navigate", {{"url", "file://" + std::filesystem::absolute(page).string()}});
  while (!has_loaded_) receive();
}

Json Browser::evaluate(const std::string& expression) {
  const Json reply =
      call("Runtime.evaluate",
           {{"expression", expression}, {"returnByValue", true}, {"awaitPromise", true}});
  if (reply.contains("exceptionDetails")) {
    throw std::runtime_error(expression + ": " + dump_json(reply["result"]));
  }
  return reply.at("result").value("value", Json());
}

void Browser::click(const std::string& element) {
  Json event = evaluate(fmt::format(R"((element => {{
    element.scrollIntoView({{block: "center", inline: "center"}});
    const box = element.getBoundingClientRect();
    return {{x: box.x + box.width / 2, y: box.y + box.height / 2, button: "left", clickCount: 1}};
  }})({}))",
                                    element));
  for (const char* type : {"mousePressed", "mouseReleased"}) {
    event["type"] = type;
    call("Input.dispatchMouseEvent", event);
  }
}

void Browser::press(const std::string& key) {
  const std::map<std::string, int> codes{{"Tab", 9},      {"Enter", 13},      {"Escape", 27},
                                         {"ArrowUp", 38}, {"ArrowRight", 39}, {"ArrowDown", 40}};
  for (const char* type : {"keyDown", "keyUp"}) {
    call("Input.dispatchKeyEvent", {{"type", type},
                                    {"key", key},
                                    {"windowsVirtualKeyCode", codes.at(key)},
                                    {"text", key == "Enter" ? "\r" : ""}});
  }
}

void Browser::type(const std::string& text) { call("Input.insertText", {{"text", text}}); }

void Browser::set_window(int width, int height, bool is_dark) {
  call("Emulation.setDeviceMetricsOverride",
       {{"width", width}, {"height", height}, {"deviceScaleFactor", 1}, {"mobile", false}});
  const Json scheme{{"name", "prefers-color-scheme"}, {"value", is_dark ? "dark" : "light"}};
  call("Emulation.setEmulatedMedia", {{"features", Json::array({scheme})}});
  // The page hears of both with the next frame.
  evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))");
}

void Browser::save_screenshot(const std::filesystem::path& png) {
  const std::string base64 = call("Page.captureScreenshot").at("data");
  std::string bytes(base64.size(), '\0');
  const int count = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                    reinterpret_cast<const unsigned char*>(base64.data()),
                                    static_cast<int>(base64.size()));
  write_file(png, bytes.substr(0, count - std::ranges::count(base64, '=')));
}

}  // namespace warpmark
