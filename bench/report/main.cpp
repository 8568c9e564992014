// Times `score`, `report` and the page on 100,000 made-up attempts.
// With `--screenshot FILE.png` it takes the README's picture instead.

#include <fmt/format.h>
#include <sys/resource.h>

#include <iostream>

#include "core/support/locations.h"
#include "core/support/stopwatch.h"
#include "tests/support/browser.h"
#include "tests/support/synthetic_runs.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

double seconds_of(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), helper_program("../bin/warpmark"));
  const OutputCapture output;
  const Stopwatch stopwatch;
  Process process({.arguments = arguments, .output = output.descriptor()});
  if (!process.wait(Deadline::never()).value().succeeded()) {
    throw std::runtime_error(output.tail(1000));
  }
  return stopwatch.elapsed_us() / 1e6;
}

double largest_child_mib() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

double size_mib(const fs::path& file) { return static_cast<double>(fs::file_size(file)) / 0x1p20; }

void make_database(const fs::path& path, const SyntheticSweep& sweep) {
  Store store(path);
  store_synthetic_sweep(store, sweep);
}

bool print_against_limit(std::string_view what, double value, double limit, std::string_view unit) {
  fmt::print("{:<28}{:>8.2f} {:<4}{:>6.2f} of the limit of {}\n", what, value, unit, value / limit,
             limit);
  return value < limit;
}

void time_page(const fs::path& page) {
  const auto chromium = find_chromium();
  if (!chromium) return fmt::print("Chromium is not on PATH, so the page was not timed.\n");
  Browser browser(*chromium);
  const auto print_time = [&](std::string_view what, const auto& step) {
    const Stopwatch stopwatch;
    step();
    browser.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))");
    fmt::print("{:<28}{:>8.2f} s\n", what, stopwatch.elapsed_us() / 1e6);
  };
  print_time("opening the page", [&] { browser.open(page); });
  print_time("opening the first attempt",
             [&] { browser.click("document.querySelector('td .cell.doubled')"); });
  browser.evaluate("document.querySelector('dialog .code, dialog .changes').tagName");
  if (!browser.complaints().empty()) throw std::runtime_error(browser.complaints().front());
}

bool measure(const fs::path& database, const fs::path& page) {
  make_database(database, {.models = 10, .problems = "1,2,3", .samples = 10, .turns = 4});
  fmt::print("10 models x 250 problems x 40 attempts: {:.0f} MiB\n", size_mib(database));
  const double score_s = seconds_of({"score", "--db", database});
  const double report_s = seconds_of({"report", "--db", database, "--out", page});
  bool is_met = print_against_limit("score", score_s, 2, "s");
  is_met &= print_against_limit("report", report_s, 15, "s");
  is_met &= print_against_limit("peak memory", largest_child_mib(), 500, "MiB");
  fmt::print("{:<28}{:>8.2f} MiB\n", "the page", size_mib(page));
  time_page(page);
  return is_met;
}

void take_screenshot(const fs::path& database, const fs::path& page, const fs::path& png) {
  make_database(database, {.models = 5, .problems = "1,2,3", .samples = 4, .turns = 3});
  seconds_of({"report", "--db", database, "--out", page, "--title", "Made-up runs, for show"});
  Browser browser(find_chromium().value());
  browser.open(page);
  browser.set_window(1200, 1048);
  browser.save_screenshot(png);
}

}  // namespace
}  // namespace warpmark

int main(int argc, char** argv) try {
  using namespace warpmark;
  // On the disk of the build, since the usual temporary folder may be in memory.
  const TemporaryFolder folder(helper_program("..").lexically_normal());
  const fs::path database = folder.path() / "runs.db";
  const fs::path page = folder.path() / "report.html";
  if (argc == 1) return measure(database, page) ? 0 : 1;
  if (argc != 3 || std::string_view(argv[1]) != "--screenshot") {
    throw std::invalid_argument("usage: report_bench [--screenshot FILE.png]");
  }
  take_screenshot(database, page, argv[2]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
