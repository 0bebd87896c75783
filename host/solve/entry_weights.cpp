#include "host/solve/entry_weights.hpp"

#include <algorithm>
#include <numeric>

#include "host/core/sparseness.hpp"
#include "host/solve/known_entries.hpp"

namespace snmf {
namespace {

/// Of the positive numbers, or 0 if there are none. Unlike a plain mean, it is hardly moved by a few huge
/// ones.
class GeometricMean {
 public:
  void add(double value) {
    if (!(value > 0)) return;
    logarithms_ += std::log(value);
    ++count_;
  }
  [[nodiscard]] double value() const { return count_ > 0 ? std::exp(logarithms_ / count_) : 0; }

 private:
  double logarithms_ = 0;
  double count_ = 0;
};

}  // namespace

Matrix entry_weights(const Matrix& given, const kernels::ScaledData& data) {
  const Shape shape = data.missing_entries ? data.x.shape() : given.shape();
  Matrix weights(MatrixView(given.data(), shape, given.rows() == 1 ? 0 : 1, given.rows()));
  scale(entries_of(weights), 1, -std::ilogb(std::ranges::max(given.values())));
  scale(entries_of(weights), shape.cells() / std::reduce(weights.values().begin(), weights.values().end()));
  if (!data.missing_entries) return weights;
  std::vector<GeometricMean> of_row(shape.rows);
  std::vector<GeometricMean> of_column(shape.columns);
  GeometricMean of_all;
  for (Index column = 0; column < shape.columns; ++column) {
    for (Index row = 0; row < shape.rows; ++row) {
      for (GeometricMean* mean : {&of_row[row], &of_column[column], &of_all}) mean->add(weights(row, column));
    }
  }
  data.missing_entries->for_each([&](Index row, Index column, double) {
    weights(row, column) = of_row[row].value() / of_all.value() * of_column[column].value();
  });
  return weights;
}

DeviceInput device_input(kernels::Problem problem, kernels::ScaledData data) {
  if (!problem.weighs_missing_entries()) return {problem, with_known_entries(std::move(data), problem)};
  problem.missing = 0;
  problem.has_weights = true;
  const auto x = std::make_shared<Matrix>(data.x.dense(), data.exponent);
  const auto weights = std::make_shared<Matrix>(data.weights());
  data.missing_entries->for_each([&](Index row, Index column, double typical) {
    (*weights)(row, column) *= data.shrinkage;
    // The term of a zero is finite under every loss, as one of no weight must be.
    (*x)(row, column) = (*weights)(row, column) > 0 ? typical : 0;
  });
  data.terms.weights = weights;
  return {problem,
          {.x = x->view(), .sum = data.full_sum(), .squares = data.squares, .terms = data.terms, .own_x = x}};
}

}  // namespace snmf
