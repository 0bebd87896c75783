// XXH3 hashes. They detect accidental changes, and are not cryptographic.
#pragma once

#include <array>
#include <cstdint>
#include <istream>
#include <span>
#include <string>
#include <string_view>

namespace snmf {

/// A hash returned as text has 128 bits, written as this many hex digits.
inline constexpr std::size_t kHashDigits = 32;

std::string hash_of_bytes(std::string_view bytes);
std::string hash_of_stream(std::istream&& stream);

/// Of the pieces one after another.
std::string hash_of_pieces(std::span<const std::string_view> pieces);

/// Extends the hash `earlier` with more bytes.
std::uint64_t chained_hash(std::uint64_t earlier, std::string_view bytes);
/// The same with 128 bits.
using Digest = std::array<std::uint64_t, 2>;
Digest chained_digest(const Digest& earlier, std::string_view bytes);

template <class T>
std::string_view raw_bytes(const T* values, std::ptrdiff_t count) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

}  // namespace snmf
