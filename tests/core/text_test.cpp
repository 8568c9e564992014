#include "core/support/text.h"

#include <gtest/gtest.h>

#include <fstream>

#include "core/support/errors.h"
#include "core/support/files.h"

namespace warpmark {
namespace {

using namespace std::string_literals;

std::string read_back(const std::string& bytes) {
  const TemporaryFolder folder;
  write_file(folder.path() / "file", bytes);
  return read_user_text(folder.path() / "file");
}

TEST(UserText, ReadsTheSameHoweverItWasSaved) {
  const std::string text = "a\n\xC3\xA9\xF0\x9F\x98\x80\n";
  EXPECT_EQ(read_back(text), text);
  EXPECT_EQ(read_back("\xEF\xBB\xBF" + replace_all(text, "\n", "\r\n")), text);
  EXPECT_EQ(read_back(replace_all(text, "\n", "\r")), text);
  EXPECT_EQ(read_back("\xFF\xFE\x61\0\n\0\xE9\0\x3D\xD8\0\xDE\n\0"s), text);
  EXPECT_EQ(read_back("\xFE\xFF\0\x61\0\n\0\xE9\xD8\x3D\xDE\0\0\n"s), text);
}

TEST(Files, AreReplacedWholeOrNotAtAll) {
  const TemporaryFolder folder;
  const auto path = folder.path() / "file";
  write_file(path, "old");
  std::ifstream reader(path);
  write_file_atomically(path, "new");
  EXPECT_EQ(read_file(path), "new");
  EXPECT_EQ(std::string(std::istreambuf_iterator(reader), {}), "old");

  std::filesystem::create_directory(folder.path() / "taken");
  EXPECT_THROW(write_file_atomically(folder.path() / "taken", "x"), std::system_error);
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder.path())), 2);
}

TEST(UserText, RefusesMissingEndlessAndFolderPaths) {
  const TemporaryFolder folder;
  EXPECT_THROW(read_user_text(folder.path() / "missing"), UsageError);
  EXPECT_THROW(read_user_text(folder.path()), UsageError);
  EXPECT_THROW(read_user_text("/dev/zero"), UsageError);
}

TEST(Text, TruncatesBetweenCharacters) {
  EXPECT_EQ(truncate_text("abc", 3), "abc");
  EXPECT_EQ(truncate_text("a\xC3\xA9z", 2), "a [cut]");
}

TEST(Text, PrintableKeepsTextAndDropsTerminalControls) {
  EXPECT_EQ(printable("a\033[2J\xC2\x9B\tb\xC3\x9B\n"), "a?[2J?\tb\xC3\x9B\n");
}

TEST(Text, PrintableReplacesBidiControlsAndWhatIsNotUtf8) {
  // NOLINTNEXTLINE(misc-misleading-bidirectional)
  EXPECT_EQ(printable("a\u202Eb\u2066c\u200F\u061C\u2028"), "a?b?c???");
  EXPECT_EQ(printable("\x9Bm \xC0\x9B \xE0\x80\x9B \xED\xA0\x80 \xF4\x90\x80\x80 \xFF \xE2\x80"),
            "?m ? ? ? ? ? ?");
  EXPECT_EQ(printable("\xE2\033[m"), "??[m");
  const std::string ordinary = "\u00B5s \u2014 \u6838 \u05D0 \U0001F680";
  EXPECT_EQ(printable(ordinary), ordinary);
}

TEST(Text, ParsesOnlyWholeIntegers) {
  EXPECT_EQ(parse_integer("-012"), -12);
  for (const char* text : {"", "1x", " 1", "1.0", "99999999999999999999"}) {
    EXPECT_EQ(parse_integer(text), std::nullopt) << text;
  }
}

TEST(NearestName, IsFewestEditsAwayInAnyLetterCase) {
  const std::vector<std::string> names{"turns", "top_p", "temperature"};
  EXPECT_EQ(nearest_name("TEMPRATURE", names), "temperature");
  EXPECT_EQ(nearest_name("topp", names), "top_p");
  EXPECT_EQ(nearest_name("turn", names), "turns");
  EXPECT_EQ(nearest_name("turn", {}), "");
}

}  // namespace
}  // namespace warpmark
