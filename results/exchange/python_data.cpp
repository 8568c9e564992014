#include "results/exchange/python_data.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <istream>

#include "core/support/files.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

// Copying and printing a value recurse.
constexpr int max_json_depth = 64;

// The compilers' logs make the results of a run with many samples large.
constexpr std::size_t max_json_bytes = std::size_t{8} << 30;

std::size_t length_of_non_finite(std::string_view text) {
  for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
    if (text.starts_with(word)) return word.size();
  }
  return 0;
}

// Hands a parser the text, with null in place of what is not finite.
class StandardJson : public std::streambuf {
 public:
  explicit StandardJson(std::string_view text) : text_(text) {}

  std::size_t offset() const { return offset_; }
  bool is_used_up() const { return is_used_up_; }

 private:
  int_type underflow() override {
    is_used_up_ = offset_ == text_.size();
    if (is_used_up_) return traits_type::eof();
    const std::string_view rest = text_.substr(offset_);
    const std::size_t replaced = is_in_string_ ? 0 : length_of_non_finite(rest);
    piece_ = replaced > 0 ? "null" : rest.substr(0, is_in_string_ && rest[0] == '\\' ? 2 : 1);
    offset_ += replaced > 0 ? replaced : piece_.size();
    if (rest[0] == '"') is_in_string_ = !is_in_string_;
    setg(piece_.data(), piece_.data(), piece_.data() + piece_.size());
    return traits_type::to_int_type(piece_[0]);
  }

  std::string_view text_;
  std::string piece_;
  std::size_t offset_ = 0;
  bool is_in_string_ = false;
  bool is_used_up_ = false;
};

Json as_json(const YAML::Node& scalar) {
  if (!scalar.IsScalar()) return nullptr;
  const std::string& text = scalar.Scalar();
  const bool is_quoted = scalar.Tag() == "!";
  if (!is_quoted && text == "None") return nullptr;
  Json value = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  return is_quoted || value.is_discarded() ? Json(text) : value;
}

}  // namespace

PythonJson::PythonJson(const fs::path& path)
    : path_(path), text_(read_user_text(path, max_json_bytes)) {
  if (trim(text_).empty()) throw UsageError(fmt::format("{} is empty", path.string()));
}

Json PythonJson::parse(const Listener& on_event) const {
  StandardJson standard(text_);
  std::istream stream(&standard);
  try {
    return Json::parse(stream, [&](int depth, Json::parse_event_t event, Json& parsed) {
      if (depth > max_json_depth) {
        throw UsageError(fmt::format("{} is nested too deeply to hold results", path_.string()));
      }
      if (on_event) on_event(depth, event, parsed, standard.offset());
      return true;
    });
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw UsageError(fmt::format(
        "{} is {}: {}", path_.string(), standard.is_used_up() ? "cut short" : "not JSON",
        truncate_text(first_line(cause.substr(cause.find("] ") + 2)), 160)));
  }
}

Json PythonJson::part(std::size_t begin, std::size_t end) const {
  StandardJson standard(std::string_view(text_).substr(begin, end - begin));
  std::istream stream(&standard);
  return Json::parse(stream);
}

Json read_flat_yaml(const fs::path& path) {
  const auto refuse = [&](const YAML::Mark& place, std::string_view cause) {
    return UsageError(fmt::format("{}, line {}: {}", path.string(), place.line + 1, cause));
  };
  constexpr std::string_view form = "expected `key: value`, as KernelBench writes it";
  try {
    const std::string text = read_user_text(path);
    const YAML::Node file = YAML::Load(text);
    if (!file.IsMap() && !file.IsNull()) throw refuse(file.Mark(), form);
    Json object = Json::object();
    for (const auto& entry : file) {
      // yaml-cpp takes a last line that was cut short for a key without a value.
      const YAML::Mark place = entry.first.Mark();
      if (text.find(':', place.pos) == std::string::npos) throw refuse(place, form);
      Json& value = object[entry.first.Scalar()] = as_json(entry.second);
      if (!entry.second.IsSequence()) continue;
      value = Json::array();
      for (const YAML::Node& item : entry.second) value.push_back(as_json(item));
    }
    return object;
  } catch (const YAML::Exception& error) {
    throw refuse(error.mark, fmt::format("{} ({})", form, error.msg));
  }
}

// JSON's scalars and lists are YAML too.
std::string to_flat_yaml(const Json& object) {
  std::string text;
  for (const auto& item : object.items()) {
    text += fmt::format("{}: {}\n", item.key(), dump_json(item.value()));
  }
  return text;
}

}  // namespace warpmark
