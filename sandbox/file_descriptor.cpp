#include "sandbox/file_descriptor.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "core/support/errors.h"

namespace warpmark {
namespace {

std::string read_at(int descriptor, off_t offset, std::size_t max_bytes) {
  std::string text(max_bytes, '\0');
  const ssize_t count = pread(descriptor, text.data(), text.size(), offset);
  if (count < 0) throw_errno("cannot read a child's output");
  text.resize(count);
  return text;
}

}  // namespace

FileDescriptor::~FileDescriptor() {
  if (is_open()) close(number_);
}

FileDescriptor FileDescriptor::checked(int number, const std::string& action) {
  if (number < 0) throw_errno(action);
  return FileDescriptor(number);
}

bool FileDescriptor::is_at(const std::string& path) const {
  struct stat named{};
  struct stat opened{};
  return stat(path.c_str(), &named) == 0 && fstat(number_, &opened) == 0 &&
         named.st_ino == opened.st_ino && named.st_dev == opened.st_dev;
}

std::vector<int> open_descriptors() {
  std::vector<int> numbers;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    numbers.push_back(std::stoi(entry.path().filename()));
  }
  return numbers;
}

FileDescriptor make_nameless_file(const std::string& purpose) {
  int number = memfd_create(purpose.c_str(), MFD_CLOEXEC);
  if (number < 0 && errno == EPERM) {
    std::string path = std::filesystem::temp_directory_path() / (purpose + "-XXXXXX");
    number = mkostemp(path.data(), O_CLOEXEC);
    if (number >= 0) unlink(path.c_str());
  }
  return FileDescriptor::checked(number, "cannot make a file for the " + purpose);
}

OutputCapture::OutputCapture() : file_(make_nameless_file("output")) {}

std::string OutputCapture::head(std::size_t max_bytes) const {
  return read_at(descriptor(), 0, max_bytes);
}

std::size_t OutputCapture::size_bytes() const {
  struct stat status{};
  if (fstat(descriptor(), &status) != 0) throw_errno("cannot read a child's output");
  return static_cast<std::size_t>(status.st_size);
}

std::string OutputCapture::tail(std::size_t max_bytes) const {
  const std::size_t offset = std::max(size_bytes(), max_bytes) - max_bytes;
  return read_at(descriptor(), static_cast<off_t>(offset), max_bytes);
}

}  // namespace warpmark
