#include "host/io/arrays/lzf.hpp"

namespace snmf {

std::string unpack_lzf(std::string_view packed) {
  std::string plain;
  std::size_t place = 0;
  const auto next = [&]() -> std::size_t { return static_cast<unsigned char>(packed[place++]); };
  while (place < packed.size()) {
    // A control byte LLLDDDDD with L = 0 is followed by D + 1 plain bytes.
    const std::size_t control = next();
    std::size_t length = control >> 5;
    const std::size_t following = length == 0 ? control + 1 : (length == 7 ? 2 : 1);
    if (place + following > packed.size()) return "";
    if (length == 0) {
      plain += packed.substr(place, following);
      place += following;
      continue;
    }
    // Any other repeats L + 2 earlier bytes. A further byte extends an L of 7, and the last extends D.
    if (length == 7) length += next();
    const std::size_t distance = ((control & 31) << 8 | next()) + 1;
    if (distance > plain.size()) return "";
    for (std::size_t i = 0; i < length + 2; ++i) plain += plain[plain.size() - distance];
  }
  return plain;
}

}  // namespace snmf
