#include "host/io/negative.hpp"

#include <fmt/format.h>

#include "host/core/blocks.hpp"
#include "host/core/spelling.hpp"

namespace snmf {
namespace {

bool is_negative(double value) { return value < 0 && std::isfinite(value); }

/// Makes a copy, because `x` may be a read-only mapping of the input file.
LoadedMatrix zeroed(const DataView& x, Storage keep) {
  if (const SparseMatrix* const sparse = x.sparse()) {
    std::vector<SparseMatrix::Entry> entries;
    sparse->for_each([&](Index row, Index column, double value) {
      if (!is_negative(value))
        entries.push_back({static_cast<std::int32_t>(row), static_cast<std::int32_t>(column), value});
    });
    return LoadedMatrix(SparseMatrix(x.shape(), std::move(entries)));
  }
  EntryPointer entries = x.dense().entry_bytes() == sizeof(double)
                             ? EntryPointer(static_cast<double*>(nullptr))
                             : static_cast<float*>(nullptr);
  LoadedMatrix copy = LoadedMatrix::allocate(x.shape(), false, keep, entries);
  Index written = 0;
  const auto fill = [&]<class T>(T* data) {
    for_each_stored(x, 0, [&](Index row, Index column, double value) {
      data[row + column * x.shape().rows] = static_cast<T>(is_negative(value) ? 0 : value);
      if (++written % kernels::kLargePanel == 0) kernels::release(copy.view());
    });
  };
  std::visit(fill, entries);
  return copy;
}

}  // namespace

Input with_negatives_zeroed(Input input) {
  // The smaller types have no sign.
  if (input.entry_bytes < sizeof(float)) return input;
  input.is_mapped = false;
  input.read = [read = input.read](Storage keep) { return zeroed(read(keep).data(), keep); };
  input.reading.notes.emplace_back("negative entries set to zero");
  return input;
}

std::string describe_negatives(const DataView& x) {
  Index count = 0;
  double least = 0;
  double most = 0;
  for_each_stored(x, 0, [&](Index, Index, double value) {
    if (is_negative(value)) ++count, least = std::min(least, value);
    most = std::max(most, value);
  });
  if (count == 0) return "";
  return fmt::format(
      ". Negative entries: {} of {:.0f}, down to {:g}, where the largest entry is {:g}. If they are noise, "
      "use {}, which least squares fits as they are, or for another loss {}",
      count, x.shape().cells(), least, most, setting("negative", "keep"), setting("negative", "zero"));
}

}  // namespace snmf
