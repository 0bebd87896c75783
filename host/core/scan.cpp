#include "host/core/scan.hpp"

#include <fmt/format.h>

#include <cstring>

#include "host/core/blocks.hpp"
#include "host/core/hash.hpp"
#include "host/core/network.hpp"
#include "host/core/spelling.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

struct Strip {
  double least = 0;
  double largest = 0;
  double sum = 0;
  double squares = 0;
  Index missing = 0;
  Digest hash = {};

  void add(const Strip& other) {
    least = std::min(least, other.least), largest = std::max(largest, other.largest);
    sum += other.sum, squares += other.squares, missing += other.missing;
  }
};

/// The squares are NaN if an entry is.
Strip summary_of(const Block& block) {
  return in_wide_loops([values = block.values, count = block.size()] {
    Lanes least;
    Lanes largest;
    Lanes sums;
    Lanes squares;
    Lanes<>::for_each(count, [&](Index lane, Index i) {
      const double value = values[i];
      Lanes<>::lower(least[lane], value), Lanes<>::raise(largest[lane], value);
      sums[lane] += (value + std::abs(value)) / 2;
      squares[lane] += value * value;
    });
    return Strip{least.least(), largest.most(), sums.sum(), squares.sum()};
  });
}

std::vector<Strip> strips_of(const MatrixView& x, int exponent, const ScanOptions& options) {
  return Blocks(x, exponent).fold_strips<Strip>(options.threads, [&](Strip& strip, const Block& block) {
    Strip own = summary_of(block);
    const bool has_missing = std::isnan(own.squares);
    // NaN has many bit patterns, which must all hash alike.
    if (has_missing) strip.missing += block.fill_missing(NAN);
    if (options.hashes) strip.hash = chained_digest(strip.hash, raw_bytes(block.values, block.size()));
    if (has_missing) block.fill_missing(0), own = summary_of(block);
    strip.add(own);
  });
}

std::vector<Strip> strips_from_all_ranks(const MatrixView& x, int exponent, const ScanOptions& options) {
  if (options.network == nullptr) return strips_of(x, exponent, options);
  const Network::Place place = options.network->place();
  const Index width = Blocks(x).strip_width();
  const Index count = (x.columns() + width - 1) / width;
  const Index each = (count + place.ranks - 1) / place.ranks;
  const Index first = std::min(x.columns(), place.rank * each * width);
  std::vector<Strip> strips = strips_of(
      x.block(0, first, {x.rows(), std::min(each * width, x.columns() - first)}), exponent, options);
  strips.resize(each);
  const std::vector<std::string> parts =
      options.network->exchange(std::string(raw_bytes(strips.data(), each)));
  strips.resize(each * place.ranks);
  for (int rank = 0; rank < place.ranks; ++rank)
    std::memcpy(&strips[rank * each], parts[rank].data(), parts[rank].size());
  strips.resize(count);
  return strips;
}

std::string hash_of(const DataView& x, const std::vector<Strip>& strips) {
  const Shape shape = x.shape();
  std::vector pieces{raw_bytes(&shape, 1)};
  if (const SparseMatrix* const sparse = x.sparse()) {
    const auto all_of = [](const auto& array) { return raw_bytes(array.data(), std::ssize(array)); };
    return hash_of_pieces(
        {{pieces[0], all_of(sparse->starts()), all_of(sparse->rows()), all_of(sparse->values())}});
  }
  for (const Strip& strip : strips) pieces.push_back(raw_bytes(&strip.hash, 1));
  return hash_of_pieces(pieces);
}

Strip total_of(const std::vector<Strip>& strips) {
  Strip total;
  for (const Strip& strip : strips) total.add(strip);
  return total;
}

[[noreturn]] void refuse_entry(double value, Index row, Index column) {
  const std::string fault = std::isnan(value)
                                ? "missing (NaN), and here every entry is needed; in data, factorize with " +
                                      setting_on("save_filled") + " fills them in"
                            : std::isinf(value) ? "infinite; every entry must be finite"
                                                : fmt::format("negative ({:g})", value);
  throw InputError(fmt::format("row {}, column {} is {}", row + 1, column + 1, fault));
}

}  // namespace

EntryScan scan_entries(const DataView& x, const ScanOptions& options) {
  const std::vector<Strip> strips = strips_from_all_ranks(
      x.stored(), 0, {options.threads, options.hashes && x.sparse() == nullptr, options.network});
  Strip total = total_of(strips);
  EntryScan scan{total.largest, total.least, total.missing};
  if (options.hashes) scan.hash = hash_of(x, strips);
  // Scaling the sums is the same as scaling each entry, unless they overflow or underflow.
  constexpr int kMostSafeExponent = 400;
  const int scaled_by = std::abs(scan.exponent()) > kMostSafeExponent ? scan.exponent() : 0;
  if (scaled_by != 0)
    total = total_of(strips_from_all_ranks(x.stored(), scaled_by, {options.threads, false, options.network}));
  scan.sum = std::ldexp(total.sum, scan.exponent() - scaled_by);
  scan.squares = std::ldexp(total.squares, 2 * (scan.exponent() - scaled_by));
  return scan;
}

void check_scan(const DataView& x, const EntryScan& scan, Allowed allowed) {
  const auto is_bad = [&](double value) {
    return std::isnan(value) ? !allowed.missing : std::isinf(value) || (value < 0 && !allowed.negative);
  };
  if (is_bad(scan.least) || is_bad(scan.largest) || (scan.missing > 0 && is_bad(NAN))) {
    for_each_stored(x, 0, [&](Index row, Index column, double value) {
      if (is_bad(value)) refuse_entry(value, row, column);
    });
    throw InputError("the entries changed while they were being read, or differ between the ranks");
  }
  if (scan.largest == 0 && !allowed.no_positive) {
    throw InputError(fmt::format("every entry is zero{}{}, so there is nothing to factorize",
                                 scan.least < 0 ? " or negative" : "",
                                 scan.missing > 0 ? " or missing" : ""));
  }
}

}  // namespace snmf
