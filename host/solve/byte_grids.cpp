#include "host/solve/byte_grids.hpp"

#include <cmath>
#include <mutex>

#include "host/core/blocks.hpp"
#include "host/core/trace.hpp"

namespace snmf {
namespace {

using kernels::kH;
using kernels::kW;

struct LineRange {
  float lowest = HUGE_VALF;
  float highest = 0;

  void widen(LineRange other) {
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
  }
};

/// Each unit is a power of two, so whole numbers that span at most 255 are held exactly.
kernels::ByteGrid grid_over(const std::vector<LineRange>& lines) {
  constexpr double kNarrowestSpan = 0x1p-100;
  kernels::ByteGrid grid;
  for (const auto [lowest, highest] : lines) {
    const double span = std::max(kNarrowestSpan, double{highest} - lowest);
    grid.lowest.push_back(lowest);
    grid.units.push_back(static_cast<float>(std::exp2(std::ceil(std::log2(span / 255)))));
  }
  return grid;
}

/// The rounding's error, as a share of the entry's height above its line's lowest.
double rounding_share(const kernels::ByteGrid& grid, Index line, float entry) {
  const float height = entry - grid.lowest[line];
  return height > 0 ? std::abs(std::remainder(height, grid.units[line])) / height : 0;
}

}  // namespace

kernels::ScaledData with_byte_grids(kernels::ScaledData data, int threads) {
  const Phase phase("byte_grids");
  constexpr double kMostMeanShare = 0.1;
  constexpr double kSampledEntries = 1 << 14;
  const Shape shape = data.x.shape();
  std::array ranges{std::vector<LineRange>(shape.rows), std::vector<LineRange>(shape.columns)};
  // Odd, so that it visits every row of a block.
  const Index spacing = static_cast<Index>(shape.cells() / kSampledEntries) | 1;
  std::mutex rows_mutex;
  using Entries = std::vector<SparseMatrix::Entry>;
  const std::vector<Entries> samples =
      Blocks(data.x.dense(), data.exponent)
          .fold_strips<Entries>(threads, [&](Entries& sample, const Block& block) {
            std::vector<LineRange> rows(block.shape.rows);
            const double* value = block.values;
            for (Index j = 0; j < block.shape.columns; ++j) {
              LineRange column;
              for (LineRange& row : rows) {
                const auto entry = static_cast<float>(*value++);
                row.widen({entry, entry});
                column.widen({entry, entry});
              }
              ranges[kH][block.first_column + j].widen(column);
            }
            const Index earlier = block.first_column * shape.rows + block.first_row * block.shape.columns;
            for (Index i = spacing - 1 - earlier % spacing; i < block.size(); i += spacing) {
              sample.push_back({static_cast<std::int32_t>(block.row_of(i)),
                                static_cast<std::int32_t>(block.column_of(i)), block.values[i]});
            }
            const std::lock_guard lock(rows_mutex);
            for (Index i = 0; i < block.shape.rows; ++i) ranges[kW][block.first_row + i].widen(rows[i]);
          });

  std::array grids{grid_over(ranges[kW]), grid_over(ranges[kH])};
  for (const kernels::Side side : {kW, kH}) {
    double shares = 0;
    double count = 0;
    for (const Entries& sample : samples) {
      for (const auto& [row, column, value] : sample) {
        shares += rounding_share(grids[side], side == kW ? row : column, static_cast<float>(value));
        count += value > 0 ? 1 : 0;
      }
    }
    if (!(shares <= kMostMeanShare * count)) return data;
  }
  data.byte_grids = std::make_shared<const std::array<kernels::ByteGrid, 2>>(std::move(grids));
  return data;
}

}  // namespace snmf
