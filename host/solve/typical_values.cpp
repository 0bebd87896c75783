#include "host/solve/shrinkage.hpp"

#include "host/core/blocks.hpp"

namespace snmf {
namespace {

using kernels::kH;
using kernels::kW;

/// Sums over one row's or column's known entries x, and the values b expected there without its own effect.
struct LineSums {
  double count = 0;
  double b = 0;
  double bb = 0;
  double x = 0;
  double xb = 0;
  double xx = 0;

  void add_expected(double value, double sign) {
    count += sign, b += sign * value, bb += sign * value * value;
  }
  [[nodiscard]] bool is_known() const { return count > 0 && b > 0; }
  [[nodiscard]] double effect() const { return x / b; }
  /// The effect's sampling variance. With a single entry, the standard error is taken to equal the effect.
  [[nodiscard]] double variance() const {
    if (count < 2) return effect() * effect();
    return std::max(0.0, xx - 2 * effect() * xb + effect() * effect() * bb) / (b * b) * count / (count - 1);
  }
};

/// The effect of each row (kW) or column (kH). `expected` has a value for each column or row, respectively.
std::vector<double> effects_on(kernels::Side side, const kernels::ScaledData& data,
                               const std::vector<double>& expected) {
  LineSums whole;
  for (const double value : expected) whole.add_expected(value, 1);
  std::vector<LineSums> lines(side == kW ? data.x.shape().rows : data.x.shape().columns, whole);
  for_each_stored(data.x, data.exponent, [&](Index row, Index column, double value) {
    LineSums& line = lines[side == kW ? row : column];
    const double b = expected[side == kW ? column : row];
    if (std::isnan(value)) return line.add_expected(b, -1);
    line.x += value, line.xb += value * b, line.xx += value * value;
  });
  // The variance of the true effects: the empirical Bayes prior.
  double spread = 0;
  for (const LineSums& line : lines)
    spread += line.is_known() ? std::pow(line.effect() - 1, 2) - line.variance() : 0;
  spread /= static_cast<double>(std::ranges::count_if(lines, &LineSums::is_known));
  std::vector<double> effects(lines.size());
  std::ranges::transform(lines, effects.begin(), [&](const LineSums& line) {
    return line.is_known() && spread > 0
               ? std::lerp(1.0, std::max(0.0, line.effect()), spread / (spread + line.variance()))
               : 1;
  });
  return effects;
}

}  // namespace

kernels::ScaledData with_typical_values(kernels::ScaledData data) {
  // Typical values must be positive, since SparseMatrix drops zeros.
  constexpr double kLeast = 1e-30;
  const Shape shape = data.x.shape();
  const double mean = data.full_sum() / shape.cells();
  std::vector<double> row_means = effects_on(kW, data, std::vector(shape.columns, mean));
  for (double& effect : row_means) effect *= mean;
  const std::vector<double> column_effects = effects_on(kH, data, row_means);
  const SparseMatrix& missing = *data.missing_entries;
  std::vector<double> typical;
  typical.reserve(data.missing());
  missing.for_each([&](Index row, Index column, double) {
    typical.push_back(std::max(kLeast, row_means[row] * column_effects[column]));
  });
  data.missing_entries =
      std::make_shared<SparseMatrix>(shape, missing.starts(), missing.rows(), std::move(typical));
  data.typical_effects =
      std::make_shared<const std::array<std::vector<double>, 2>>(std::array{row_means, column_effects});
  return data;
}

}  // namespace snmf
