#include "emulator/execution/device_printf.h"

#include <fmt/printf.h>

#include <algorithm>
#include <cstring>

#include "emulator/execution/access_faults.h"
#include "emulator/execution/host_thread.h"

namespace warpmark::emulator {
namespace {

constexpr std::size_t max_text_length = 4096;
// Of a width or a precision.
constexpr std::size_t max_digits = 3;

class Formatter {
 public:
  Formatter(Warp& warp, int lane, U64 arguments_address)
      : warp_(warp), lane_(lane), next_argument_(arguments_address) {}

  // Takes "%[flags][width][.precision][size]type" from the front. What it cannot read stands as it
  // is.
  std::string take_conversion(std::string_view& format) {
    const std::string_view start = format;
    format.remove_prefix(1);
    std::string specification(1, '%');
    specification += take(format, "-+ #0", 5);
    specification += take_number(format);
    if (!take(format, ".", 1).empty()) specification.append(1, '.').append(take_number(format));
    const std::string size = take(format, "hlzjt", 2);
    const std::string type = take(format, "%diuoxXcspfFeEgGaA", 1);
    if (type.empty()) return std::string(start.substr(0, start.size() - format.size()));
    try {
      return convert(specification + type, size);
    } catch (const fmt::format_error&) {
      return specification + type;
    }
  }

  U32 argument_count() const { return argument_count_; }

 private:
  static std::string take(std::string_view& format, std::string_view letters, std::size_t most) {
    const std::string_view taken =
        format.substr(0, std::min(most, format.find_first_not_of(letters)));
    format.remove_prefix(taken.size());
    return std::string(taken);
  }

  std::string take_number(std::string_view& format) {
    if (take(format, "*", 1).empty()) return take(format, "0123456789", max_digits);
    return std::to_string(std::clamp(next<S32>(), -999, 999));
  }

  // A value that was not passed reads as zero.
  template <class T>
  T next() {
    T value{};
    next_argument_ = align_up(next_argument_, sizeof(T));
    if (const std::byte* bytes = find_local(warp_, lane_, next_argument_, sizeof(T))) {
      std::memcpy(&value, bytes, sizeof(T));
    }
    next_argument_ += sizeof(T);
    ++argument_count_;
    return value;
  }

  // A short or a char is passed as an int.
  template <class Wide>
  Wide next_integer(std::string_view size) {
    if (!size.empty() && size[0] != 'h') return next<Wide>();
    const int unused_bits = size.empty() ? 32 : size == "hh" ? 56 : 48;
    return static_cast<Wide>(U64{next<U32>()} << unused_bits) >> unused_bits;
  }

  std::string convert(const std::string& specification, std::string_view size) {
    switch (specification.back()) {
      case '%':
        return "%";
      case 'd':
      case 'i':
        return fmt::sprintf(specification, next_integer<S64>(size));
      case 'u':
      case 'o':
      case 'x':
      case 'X':
        return fmt::sprintf(specification, next_integer<U64>(size));
      case 'c':
        return fmt::sprintf(specification, static_cast<char>(next<S32>()));
      case 's':
        return fmt::sprintf(specification,
                            warp_.block.host_thread.memory.read_text(next<U64>(), max_text_length));
      case 'p':
        return fmt::format("{:#x}", next<U64>());
      default:
        return fmt::sprintf(specification, next<double>());
    }
  }

  Warp& warp_;
  int lane_;
  U64 next_argument_;
  U32 argument_count_ = 0;
};

}  // namespace

U32 device_printf(Warp& warp, int lane, U64 format_address, U64 arguments_address) {
  HostThread& host_thread = warp.block.host_thread;
  host_thread.keep_to_one_thread();
  if (host_thread.printed.size() == max_printed_bytes) return 0;
  const std::string text = host_thread.memory.read_text(format_address, max_text_length);
  Formatter formatter(warp, lane, arguments_address);
  for (std::string_view format = text; !format.empty();) {
    const std::string_view plain = format.substr(0, format.find('%'));
    format.remove_prefix(plain.size());
    host_thread.printed += plain;
    if (!format.empty()) host_thread.printed += formatter.take_conversion(format);
    if (host_thread.printed.size() > max_printed_bytes)
      host_thread.printed.resize(max_printed_bytes);
  }
  return formatter.argument_count();
}

}  // namespace warpmark::emulator
