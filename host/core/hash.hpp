// XXH3 hashes. They detect accidental changes, and are not cryptographic.
#pragma once

#include <istream>
#include <string>
#include <string_view>

#include "snmf/sparse.hpp"

namespace snmf {

/// A hash returned as text has 128 bits, written as this many hex digits.
inline constexpr std::size_t kHashDigits = 32;

std::string hash_of_bytes(std::string_view bytes);
std::string hash_of_stream(std::istream&& stream);

/// Hashes the shape and the values, whatever their type and layout. The sparse and dense forms of a matrix
/// hash differently.
std::string hash_of_matrix(const DataView& x, int threads = 1);

/// Extends the hash `earlier` with more bytes.
std::uint64_t chained_hash(std::uint64_t earlier, std::string_view bytes);

}  // namespace snmf
