// XXH3. These hashes tell accidents apart, not forgeries.
#pragma once

#include <istream>
#include <string>
#include <string_view>

#include "snmf/sparse.hpp"

namespace snmf {

/// The hashes that are text have 128 bits, as this many hex digits.
inline constexpr std::size_t kHashDigits = 32;

std::string hash_of_bytes(std::string_view bytes);
std::string hash_of_stream(std::istream&& stream);

/// Of the shape and the values, whatever their type and layout. A sparse matrix's differs from its dense
/// form's.
std::string hash_of_matrix(const DataView& x, int threads = 1);

/// The hash of whatever gave `earlier`, followed by these bytes.
std::uint64_t chained_hash(std::uint64_t earlier, std::string_view bytes);

}  // namespace snmf
