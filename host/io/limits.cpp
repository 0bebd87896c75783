#include "host/io/limits.hpp"

#include <fmt/format.h>

#include "host/core/checks.hpp"
#include "host/core/files.hpp"
#include "host/core/memory.hpp"

namespace snmf {

void check_lengths(const std::filesystem::path& path, Shape shape) {
  if (std::min(shape.rows, shape.columns) >= 0 && std::max(shape.rows, shape.columns) <= kMostLength) return;
  refuse_file(path, fmt::format("claims {} x {} entries; the limit is {} each way", shape.rows, shape.columns,
                                kMostLength));
}

void check_claim(const std::filesystem::path& path, Shape shape) {
  constexpr double kMostCells = 1e12;
  check_lengths(path, shape);
  if (shape.cells() > kMostCells)
    refuse_file(path,
                fmt::format("claims {} x {} entries; the limit is 10^12 in all", shape.rows, shape.columns));
}

void check_expansion(const std::filesystem::path& path, double packed_bytes, double unpacked_bytes) {
  // All zeros compress about 1000 to 1, and data that is 99% zeros about 100 to 1.
  constexpr double kMostRatio = 400;
  constexpr double kHarmlessBytes = 64 << 20;
  if (unpacked_bytes <= std::max(kHarmlessBytes, kMostRatio * packed_bytes)) return;
  refuse_file(path, fmt::format("unpacks {} into {}, past the limit of {} to 1; if that is meant, unpack it, "
                                "or save it uncompressed or sparse",
                                format_bytes(packed_bytes), format_bytes(unpacked_bytes), kMostRatio));
}

}  // namespace snmf
