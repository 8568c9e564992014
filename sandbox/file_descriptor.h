#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace warpmark {

class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int number) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor();

  // Takes the result of a system call that opens something, and throws if it failed.
  static FileDescriptor checked(int number, const std::string& action);

  int number() const { return number_; }
  bool is_open() const { return number_ >= 0; }
  // False once the file has been removed or replaced, as between opening and locking it.
  bool is_at(const std::string& path) const;

 private:
  int number_ = -1;
};

// The numbers of this process's open descriptors, and perhaps one that has just been closed.
std::vector<int> open_descriptors();

// A file without a name: in memory, or in TMPDIR where confinement refuses that.
FileDescriptor make_nameless_file(const std::string& purpose);

// Collects a child's standard output and error. Being a file in memory, it needs no draining.
class OutputCapture {
 public:
  OutputCapture();

  int descriptor() const { return file_.number(); }
  std::size_t size_bytes() const;
  std::string head(std::size_t max_bytes) const;
  std::string tail(std::size_t max_bytes) const;

 private:
  FileDescriptor file_;
};

}  // namespace warpmark
