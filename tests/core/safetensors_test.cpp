#include "core/problem/safetensors.h"

#include <gmock/gmock.h>

#include "core/support/errors.h"
#include "core/support/files.h"

namespace warpmark {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Safetensors : public testing::Test {
 protected:
  static std::string file_of(const std::string& header, const std::string& data) {
    const std::uint64_t length = header.size();
    return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
  }

  std::vector<StoredTensor> read(const std::string& bytes) {
    write_file(path, bytes);
    return read_safetensors(path);
  }

  TemporaryFolder folder;
  std::filesystem::path path = folder.path() / "t.safetensors";
};

TEST_F(Safetensors, AreReadInTheOrderOfTheirData) {
  const auto tensors = read(file_of(R"({"__metadata__": {"format": "pt"},
      "a": {"dtype": "BF16", "shape": [], "data_offsets": [3, 5]},
      "b": {"dtype": "BOOL", "shape": [1, 3], "data_offsets": [0, 3]}}  )",
                                    "12345"));
  ASSERT_EQ(tensors.size(), 2U);
  EXPECT_EQ(tensors[0].description, (TensorDescription{"b", {1, 3}, "bool"}));
  EXPECT_EQ(tensors[1].description, (TensorDescription{"a", {}, "bfloat16"}));
  EXPECT_EQ(tensors[1].bytes, "45");
}

TEST_F(Safetensors, AreWrittenWithAlignedData) {
  write_safetensors(path, {{{"y", {2}, "int16"}, "abcd"}});
  EXPECT_EQ(read_file(path),
            file_of(R"({"y":{"data_offsets":[0,4],"dtype":"I16","shape":[2]}}  )", "abcd"));
  EXPECT_THROW(write_safetensors(folder.path() / "none/t", {}), UsageError);
}

TEST_F(Safetensors, CutAtAnyByteAreRefused) {
  write_safetensors(path, {{{"x", {2}, "float32"}, "12345678"}});
  const std::string whole = read_file(path);
  for (std::size_t length = 0; length < whole.size(); ++length) {
    EXPECT_THROW(read(whole.substr(0, length)), UsageError) << length;
  }
}

TEST_F(Safetensors, ThatAreMalformedAreRefused) {
  for (const std::string entry : {
           R"({"dtype": "F32", "shape": [3], "data_offsets": [0, 8]})",
           R"({"dtype": "F32", "shape": [-1, -2], "data_offsets": [0, 8]})",
           R"({"dtype": "F32", "shape": [4611686018427387906], "data_offsets": [0, 8]})",
           R"({"dtype": "F32", "shape": [2], "data_offsets": [-8, 0]})",
           R"({"dtype": "F8_E4M3", "shape": [8], "data_offsets": [0, 8]})",
           R"({"dtype": "F32", "shape": "2", "data_offsets": [0, 8]})",
           "7",
       }) {
    EXPECT_THROW(read(file_of("{\"x\": " + entry + "}", "12345678")), UsageError) << entry;
  }
  EXPECT_THROW(read(file_of("[]", "")), UsageError);
  EXPECT_THAT([&] { read("PK\3\4 a zip, as from torch.save"); },
              ThrowsMessage<UsageError>(HasSubstr("no safetensors header")));
  EXPECT_THROW(read_safetensors(folder.path()), UsageError);
}

}  // namespace
}  // namespace warpmark
