// The one pass over a matrix that checks its entries, finds its scale and hashes it.
#pragma once

#include <algorithm>
#include <string>

#include "snmf/sparse.hpp"

namespace snmf {

class Network;

struct EntryScan {
  /// The largest entry, or 0 if none is positive.
  double largest = 0;
  /// The least entry, or 0 if none is negative.
  double least = 0;
  Index missing = 0;
  /// The sum of the positive entries and the sum of squares, of the matrix times 2^exponent().
  double sum = 0;
  double squares = 0;
  /// As hash_of_matrix gives it, if it was asked for.
  std::string hash = {};

  [[nodiscard]] double magnitude() const { return std::max(largest, -least); }
  /// The power of two that brings the magnitude into [1, 2).
  [[nodiscard]] int exponent() const {
    return std::isfinite(magnitude()) && magnitude() > 0 ? -std::ilogb(magnitude()) : 0;
  }
};

struct ScanOptions {
  int threads = 1;
  bool hashes = false;
  /// If set, every rank calls with the same matrix, reads only its own part, and gets the whole result.
  Network* network = nullptr;
};

/// The result is the same for any type and layout of the entries, and any number of threads or ranks.
EntryScan scan_entries(const DataView& x, const ScanOptions& options = {});

/// Hashes the shape and the values. The sparse and dense forms of a matrix hash differently.
inline std::string hash_of_matrix(const DataView& x, int threads = 1) {
  return scan_entries(x, {threads, true}).hash;
}

/// The kinds of entry that are accepted besides finite, non-negative numbers.
struct Allowed {
  bool negative = false;
  bool missing = false;
  /// Whether the matrix may have no positive entry.
  bool no_positive = false;
};

/// Throws InputError if the scan of `x` has found what is not allowed. It names the first bad entry.
void check_scan(const DataView& x, const EntryScan& scan, Allowed allowed);

inline EntryScan check_entries(const DataView& x, Allowed allowed, int threads) {
  EntryScan scan = scan_entries(x, {threads});
  check_scan(x, scan, allowed);
  return scan;
}

}  // namespace snmf
