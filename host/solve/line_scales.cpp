#include "host/solve/line_scales.hpp"

#include <atomic>

#include "host/core/blocks.hpp"

namespace snmf {
namespace {

using kernels::kH;
using kernels::kW;

/// The ratio of the largest row or column norm to the median, above which the solvers slow down.
constexpr double kUneven = 20;
/// Not even float64 can use anything finer.
constexpr double kFinestDetail = 1e-6;

struct SumsAndSquares {
  LineValues sums;
  LineValues squares;
};

void add_sparse(SumsAndSquares& lines, const kernels::ScaledData& data) {
  for_each_stored(data.x, data.exponent, [&](Index row, Index column, double value) {
    if (std::isnan(value)) return;
    lines.sums[kW][row] += value;
    lines.sums[kH][column] += value;
    const double square = value * value * data.terms.weight(row, column);
    lines.squares[kW][row] += square;
    lines.squares[kH][column] += square;
  });
}

void add_dense(SumsAndSquares& lines, const kernels::ScaledData& data, int threads) {
  // For each row of blocks: the column whose turn it is, which keeps the order of a row's sum fixed.
  std::vector<std::atomic<Index>> turns(kernels::divide_up(data.x.shape().rows, Blocks::kSide));
  const bool weighs_entries = data.terms.weights && data.terms.weights->rows() > 1;
  Blocks(data.x.dense(), data.exponent).fold_strips<char>(threads, [&](char, const Block& block) {
    const Index rows = block.shape.rows;
    if (data.missing_entries) block.fill_missing(0);
    std::array<double, Blocks::kSide> alike{};
    std::array<double, Blocks::kSide> row_sums{};
    std::array<double, Blocks::kSide> row_squares{};
    in_wide_loops([&, rows] {
      for (Index j = 0; j < block.shape.columns; ++j) {
        const Index column = block.first_column + j;
        const double* const values = block.values + j * rows;
        if (const double weight = data.terms.weight(0, column); weight != alike[0]) alike.fill(weight);
        const double* const weights =
            weighs_entries ? data.terms.weights->column(column) + block.first_row : alike.data();
        Lanes sums;
        Lanes squares;
        Lanes<>::for_each(rows, [&](Index lane, Index i) {
          const double value = values[i];
          const double square = value * value * weights[i];
          sums[lane] += value, row_sums[i] += value;
          squares[lane] += square, row_squares[i] += square;
        });
        lines.sums[kH][column] += sums.sum();
        lines.squares[kH][column] += squares.sum();
      }
    });
    std::atomic<Index>& turn = turns[block.first_row / Blocks::kSide];
    for (Index now = turn; now != block.first_column; now = turn) turn.wait(now);
    for (Index i = 0; i < rows; ++i) {
      lines.sums[kW][block.first_row + i] += row_sums[i];
      lines.squares[kW][block.first_row + i] += row_squares[i];
    }
    turn += block.shape.columns;
    turn.notify_all();
  });
}

}  // namespace

LineScales line_scales(const kernels::ScaledData& data, int threads) {
  const Shape shape = data.x.shape();
  const LineValues zeros{std::vector<double>(shape.rows), std::vector<double>(shape.columns)};
  SumsAndSquares lines{zeros, zeros};
  data.x.sparse() != nullptr ? add_sparse(lines, data) : add_dense(lines, data, threads);
  LineScales scales{std::move(lines.sums), {}, {}};
  LineValues& squares = lines.squares;

  const double all_squares = std::reduce(squares[kW].begin(), squares[kW].end());
  double least_share = 1 - data.sum * data.full_sum() / shape.cells() / data.squares;
  double worst = kUneven;
  for (const kernels::Side side : {kW, kH}) {
    std::vector<double>& norms = squares[side];
    for (double& norm : norms) norm = std::sqrt(norm);
    std::erase(norms, 0.0);
    const auto median = norms.begin() + (std::ssize(norms) - 1) / 2;
    std::ranges::nth_element(norms, median);
    least_share = std::min(least_share, *median * *median * static_cast<double>(norms.size()) / all_squares);
    const double ratio = std::ranges::max(norms) / *median;
    scales.is_uneven[side] = ratio > kUneven;
    if (ratio > worst) worst = ratio, scales.uneven_side = side;
  }
  scales.finest_detail = std::max(kFinestDetail, std::sqrt(std::max(0.0, least_share)));
  return scales;
}

}  // namespace snmf
