#include "core/problem/safetensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>

#include "core/support/errors.h"
#include "core/support/json.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

struct ElementType {
  std::string_view stored_name;
  std::string_view torch_name;
  std::uint64_t size_bytes;
};

constexpr std::array<ElementType, 10> element_types{{{"F64", "float64", 8},
                                                     {"F32", "float32", 4},
                                                     {"F16", "float16", 2},
                                                     {"BF16", "bfloat16", 2},
                                                     {"I64", "int64", 8},
                                                     {"I32", "int32", 4},
                                                     {"I16", "int16", 2},
                                                     {"I8", "int8", 1},
                                                     {"U8", "uint8", 1},
                                                     {"BOOL", "bool", 1}}};

// The format's own limit.
constexpr std::uint64_t max_header_bytes = 100'000'000;

const ElementType& element_type(std::string_view name, std::string_view ElementType::* naming) {
  const auto* found = std::ranges::find(element_types, name, naming);
  if (found != element_types.end()) return *found;
  throw std::runtime_error(fmt::format("the type {} is not supported", truncate_text(name, 20)));
}

struct Entry {
  TensorDescription description;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

Entry parse_entry(const std::string& name, const Json& json, std::uint64_t data_bytes) {
  const ElementType& type =
      element_type(json.at("dtype").get<std::string>(), &ElementType::stored_name);
  Entry entry{{name, json.at("shape"), std::string(type.torch_name)},
              json.at("data_offsets").at(0),
              json.at("data_offsets").at(1)};
  std::uint64_t size_bytes = type.size_bytes;
  bool is_valid = entry.begin <= entry.end && entry.end <= data_bytes;
  for (const std::int64_t extent : entry.description.shape) {
    is_valid = is_valid && extent >= 0 && !__builtin_mul_overflow(size_bytes, extent, &size_bytes);
  }
  if (is_valid && size_bytes == entry.end - entry.begin) return entry;
  throw std::runtime_error(fmt::format("the data of '{}' is cut short or does not match its shape",
                                       truncate_text(name, 100)));
}

std::string read_bytes(std::ifstream& file, std::uint64_t offset, std::uint64_t count) {
  std::string bytes(count, '\0');
  file.seekg(static_cast<std::streamoff>(offset));
  if (!file.read(bytes.data(), std::ssize(bytes))) throw std::runtime_error("it is cut short");
  return bytes;
}

std::vector<StoredTensor> read_tensors(std::ifstream& file, std::uint64_t file_bytes) {
  std::uint64_t header_bytes = 0;
  std::memcpy(&header_bytes, read_bytes(file, 0, sizeof header_bytes).data(), sizeof header_bytes);
  if (header_bytes > max_header_bytes) throw std::runtime_error("it has no safetensors header");
  const Json header = Json::parse(read_bytes(file, sizeof header_bytes, header_bytes));
  if (!header.is_object()) throw std::runtime_error("its header is not a JSON object");
  const std::uint64_t data_offset = sizeof header_bytes + header_bytes;

  std::vector<Entry> entries;
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") continue;
    entries.push_back(parse_entry(item.key(), item.value(), file_bytes - data_offset));
  }
  std::ranges::sort(entries, {}, &Entry::begin);
  std::vector<StoredTensor> tensors;
  tensors.reserve(entries.size());
  for (const auto& [description, begin, end] : entries) {
    tensors.push_back({description, read_bytes(file, data_offset + begin, end - begin)});
  }
  return tensors;
}

}  // namespace

std::vector<StoredTensor> read_safetensors(const fs::path& path) {
  std::error_code error;
  const std::uint64_t file_bytes = fs::file_size(path, error);
  std::ifstream file(path, std::ios::binary);
  if (error || !file) {
    throw UsageError(fmt::format("cannot read {}: {}", path.string(),
                                 error ? error.message() : std::strerror(errno)));
  }
  const auto refusal = [&](const std::exception& reason) {
    return UsageError(fmt::format("cannot read {} as safetensors: {}", path.string(),
                                  truncate_text(first_line(reason.what()), 200)));
  };
  try {
    return read_tensors(file, file_bytes);
  } catch (const Json::exception& reason) {
    throw refusal(reason);
  } catch (const std::runtime_error& reason) {
    throw refusal(reason);
  }
}

void write_safetensors(const fs::path& path, const std::vector<StoredTensor>& tensors) {
  Json entries = Json::object();
  std::uint64_t offset = 0;
  for (const auto& [description, bytes] : tensors) {
    entries[description.name] = {
        {"dtype", element_type(description.dtype, &ElementType::torch_name).stored_name},
        {"shape", description.shape},
        {"data_offsets", {offset, offset + bytes.size()}}};
    offset += bytes.size();
  }
  // Padded, so that a reader which maps the file finds the data aligned.
  std::string header = dump_json(entries);
  header.resize((header.size() + 7) / 8 * 8, ' ');
  const std::uint64_t header_bytes = header.size();

  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(&header_bytes), sizeof header_bytes) << header;
  for (const StoredTensor& tensor : tensors) file << tensor.bytes;
  file.close();
  if (!file) {
    throw UsageError(fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
  }
}

}  // namespace warpmark
