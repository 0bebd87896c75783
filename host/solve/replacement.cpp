#include "host/solve/replacement.hpp"

#include <algorithm>
#include <random>

#include "host/core/blas.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/data_product.hpp"
#include "host/solve/merger.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

using kernels::other_side;
using kernels::Side;

/// The power method runs from several starts at once, which share its passes over X.
constexpr Index kStarts = 4;
constexpr int kPasses = 8;
constexpr Index kLeastUsefulTried = 2;

/// Squared errors weighed by these, one for the row times one for the column, are close to the loss: under KL
/// an entry's variance goes with its row's sum and its column's.
LineValues line_weights(Loss loss, LineValues sums) {
  for (std::vector<double>& side : sums) {
    for (double& sum : side) sum = loss == Loss::kFrobenius ? 1 : (sum > 0 ? 1 / sum : 0);
  }
  return sums;
}

Matrix weighed(Matrix vectors, const std::vector<double>& weights) {
  for (Index k = 0; k < vectors.columns(); ++k)
    std::ranges::transform(column_of(vectors, k), weights, vectors.column(k), std::multiplies{});
  return vectors;
}

/// X - WH, which is zero where X is missing, and is never formed.
class Residual {
 public:
  Residual(const Factors& factors, const kernels::ScaledData& data, int threads)
      : factors_(factors), data_(data), threads_(threads) {
    if (!data.gaps) return;
    const double mean = data.full_sum() / data.x.shape().cells();
    const FittedEntries fitted(factors);
    data.gaps->for_each(
        [&](Index row, Index column, double) { at_gaps_.push_back(mean - fitted(row, column)); });
  }

  /// Like data_product.
  [[nodiscard]] Matrix times(Side side, const Matrix& b) const {
    Matrix result = data_product(data_, side, b, threads_);
    const Matrix& a = factors_[side];
    const Matrix overlaps = inner_products(factors_[other_side(side)], b);
    gemm(CblasNoTrans, CblasNoTrans, a.rows(), b.columns(), a.columns(), -1, a.data(), a.rows(),
         overlaps.data(), overlaps.rows(), 1, result.data(), result.rows());
    if (!data_.gaps) return result;
    auto counted = at_gaps_.begin();
    data_.gaps->for_each([&](Index row, Index column, double) {
      for (Index k = 0; k < b.columns(); ++k)
        result(side == kW ? row : column, k) -= *counted * b(side == kW ? column : row, k);
      ++counted;
    });
    return result;
  }

 private:
  const Factors& factors_;
  const kernels::ScaledData& data_;
  int threads_;
  /// What the product with X and that with WH count for each missing entry.
  std::vector<double> at_gaps_;
};

/// The best that the power method finds within the non-negative vectors.
Factors best_piece(const Residual& residual, const LineValues& weights, std::mt19937_64& random,
                   Index starts) {
  Factors pieces{Matrix(), Matrix(std::ssize(weights[kH]), starts)};
  // The fourth power makes the starts unlike each other.
  std::ranges::generate(entries_of(pieces[kH]),
                        [&] { return std::pow(0x1p-64 * static_cast<double>(random()), 4); });
  // Every line has the same chance, whatever its weight.
  for (Index j = 0; j < starts; ++j) {
    std::ranges::transform(column_of(pieces[kH], j), weights[kH], pieces[kH].column(j),
                           [](double draw, double weight) { return weight > 0 ? draw / weight : 0; });
  }
  for (int pass = 0; pass < kPasses; ++pass) {
    const Side side = pass % 2 == 0 ? kW : kH;
    const Matrix partners = weighed(pieces[other_side(side)], weights[other_side(side)]);
    const Matrix squares = inner_products(partners, pieces[other_side(side)]);
    pieces[side] = residual.times(side, partners);
    for (Index j = 0; j < starts; ++j) {
      for (double& entry : column_of(pieces[side], j))
        entry = entry > 0 && squares(j, j) > 0 ? entry / squares(j, j) : 0;
    }
  }
  const Matrix w_squares = inner_products(pieces[kW], weighed(pieces[kW], weights[kW]));
  const Matrix h_squares = inner_products(pieces[kH], weighed(pieces[kH], weights[kH]));
  Index best = 0;
  for (Index j = 1; j < starts; ++j) {
    if (w_squares(j, j) * h_squares(j, j) > w_squares(best, best) * h_squares(best, best)) best = j;
  }
  for (Matrix& vectors : pieces) vectors = Matrix(vectors.view().block(0, best, {vectors.rows(), 1}));
  return pieces;
}

}  // namespace

Index replacements_to_try(const kernels::Problem& problem) {
  // Small problems have the most unequal local minima, and their trials take milliseconds.
  constexpr double kSmall = 1e5;
  const bool is_small = problem.shape.cells() * static_cast<double>(problem.rank) <= kSmall;
  return is_small ? std::min<Index>(3 * problem.rank, 9) : std::min(problem.rank, kLeastUsefulTried);
}

Factors with_replacement(Factors factors, Index attempt, const kernels::ScaledData& data,
                         const kernels::Problem& problem, const LineScales& scales,
                         const RestartRecord& record) {
  const SerialBlas serial;
  const LineValues weights = line_weights(problem.loss, scales.sums);
  // The least useful component gets most of the attempts. Under KL the two kinds of merger take turns.
  const bool takes_partner = problem.loss == Loss::kKl && problem.rank > 1 && attempt % 2 == 0;
  const Index turn = problem.loss == Loss::kKl ? attempt / 2 : attempt;
  const Index place = std::min(problem.rank - 1, turn % 4 == 1 ? 1 + turn / 4 : 0);
  factors = balanced(std::move(factors));
  std::seed_seq seeds{problem.seed, problem.seed >> 32U, static_cast<std::uint64_t>(record.restart),
                      static_cast<std::uint64_t>(record.iterations)};
  std::mt19937_64 random(seeds);
  // The piece is sought before the merger, or it would often be the component that has just gone.
  const Factors piece = best_piece(Residual(factors, data, problem.threads), weights, random,
                                   attempt < kLeastUsefulTried ? kStarts : 1);
  const std::array grams{inner_products(factors[kW], weighed(factors[kW], weights[kW])),
                         inner_products(factors[kH], weighed(factors[kH], weights[kH]))};
  const Index freed = (takes_partner ? merge_into_partner : merge_into_mixture)(factors, place, grams);
  for (const Side side : {kW, kH}) std::ranges::copy(piece[side].values(), factors[side].column(freed));
  return balanced(std::move(factors));
}

double replacement_bytes(const kernels::Problem& problem) {
  const Index lines = problem.shape.rows + problem.shape.columns;
  return (Shape{lines, 2 * problem.rank + 4 * kStarts}.cells() +
          5 * Shape{problem.rank, problem.rank}.cells() + static_cast<double>(problem.missing)) *
         sizeof(double);
}

}  // namespace snmf
