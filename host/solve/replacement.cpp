#include "host/solve/replacement.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "host/core/blas.hpp"
#include "host/core/method.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/known_entries.hpp"
#include "host/solve/nnls.hpp"
#include "host/solve/solution.hpp"
#include "host/solve/sparse_product.hpp"

namespace snmf {
namespace {

using kernels::other_side;
using kernels::Side;

void add_vector(Matrix& factor, double share, Index from, Index to) {
  cblas_daxpy(static_cast<blasint>(factor.rows()), share, factor.column(from), 1, factor.column(to), 1);
}

/// A vector as a non-negative mixture of the others on its side.
struct Mixture {
  std::vector<double> shares;
  /// The squared norm of the part that the mixture does not explain.
  double left;
};

Mixture mixture_for(Index k, Matrix gram) {
  const double squares = std::exchange(gram(k, k), 0);
  const std::vector<double> overlaps(gram.column(k), gram.column(k + 1));
  std::vector<double> shares = non_negative_minimum(gram, overlaps);
  const double explained = std::inner_product(overlaps.begin(), overlaps.end(), shares.begin(), 0.0);
  return {std::move(shares), std::max(0.0, squares - explained)};
}

/// The power method runs from several starts at once, which share its passes over X.
constexpr Index kStarts = 4;
constexpr int kPasses = 8;
constexpr Index kLeastUsefulTried = 2;

/// Row and column weights whose product turns a squared error into an approximation of the loss. For counts,
/// an entry's variance is proportional to its row's sum times its column's sum.
LineValues line_weights(Loss loss, LineValues sums) {
  for (std::vector<double>& side : sums) {
    for (double& sum : side) sum = !loss_traits(loss).is_for_counts ? 1 : (sum > 0 ? 1 / sum : 0);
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
  Residual(const Factors& factors, const kernels::ScaledData& data, DataProduct product)
      : factors_(factors), data_(data), product_(std::move(product)) {
    if (!data.missing_entries) return;
    const FittedEntries fitted(factors);
    if (kernels::has_few_known(data.x.shape(), data.x.size().nonzeros, data.missing())) {
      at_known_ = at_known_entries(
          data, [&](Index row, Index column, double value) { return value - fitted(row, column); });
      return;
    }
    const double mean = data.full_sum() / data.x.shape().cells();
    data.missing_entries->for_each(
        [&](Index row, Index column, double) { at_missing_.push_back(mean - fitted(row, column)); });
  }

  /// The residual times b for kW, or its transpose times b for kH.
  [[nodiscard]] Matrix times(Side side, const Matrix& b) const {
    if (at_known_) return sparse_product(*at_known_, 0, side, b, 0);
    Matrix result = product_(side, b);
    const Matrix& a = factors_[side];
    const Matrix overlaps = inner_products(factors_[other_side(side)], b);
    gemm(CblasNoTrans, CblasNoTrans, a.rows(), b.columns(), a.columns(), -1, a.data(), a.rows(),
         overlaps.data(), overlaps.rows(), 1, result.data(), result.rows());
    if (!data_.missing_entries) return result;
    auto counted = at_missing_.begin();
    data_.missing_entries->for_each([&](Index row, Index column, double) {
      for (Index k = 0; k < b.columns(); ++k)
        result(side == kW ? row : column, k) -= *counted * b(side == kW ? column : row, k);
      ++counted;
    });
    return result;
  }

 private:
  const Factors& factors_;
  const kernels::ScaledData& data_;
  DataProduct product_;
  /// The mean minus the fit at each missing entry, which `times` would otherwise count as residual.
  std::vector<double> at_missing_;
  /// In place of those, the residual itself if few entries are known.
  std::optional<SparseMatrix> at_known_;
};

/// The best non-negative rank-one fit to the residual that the power method finds.
Factors best_piece(const Residual& residual, const LineValues& weights, std::mt19937_64& random,
                   Index starts) {
  Factors pieces{Matrix(), Matrix(std::ssize(weights[kH]), starts)};
  // The fourth power makes the starts unlike each other.
  std::ranges::generate(entries_of(pieces[kH]),
                        [&] { return std::pow(0x1p-64 * static_cast<double>(random()), 4); });
  // Dividing by the weights gives every column the same influence on the start.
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

/// The factors' Gram matrices, in weights that make squared errors close to the loss.
using Grams = std::array<Matrix, 2>;

Grams grams_of(const Factors& factors, const LineValues& weights) {
  return {inner_products(factors[kW], weighed(factors[kW], weights[kW])),
          inner_products(factors[kH], weighed(factors[kH], weights[kH]))};
}

/// One of a component's two vectors, approximated by a non-negative mixture of that factor's other vectors.
struct Merger {
  Index component;
  Side side;
  std::vector<double> shares;
  /// The loss that is left once both factors have adapted.
  double cost;
};

/// The cheapest first. The first `fixed` components cannot be freed.
std::vector<Merger> mergers_into_mixtures(const Grams& grams, Index fixed) {
  std::vector<Merger> mergers;
  for (Index k = fixed; k < grams[kW].columns(); ++k) {
    std::array mixtures{mixture_for(k, grams[kW]), mixture_for(k, grams[kH])};
    const Side side = mixtures[kW].left * grams[kH](k, k) <= mixtures[kH].left * grams[kW](k, k) ? kW : kH;
    const double left = mixtures[kW].left * mixtures[kH].left;
    mergers.push_back({k, side, std::move(mixtures[side].shares), left});
  }
  std::ranges::stable_sort(mergers, {}, &Merger::cost);
  return mergers;
}

// Both merge functions free a component by merging it into the others, and return its index. `place` 0 picks
// the merge that raises the loss least, and 1 the next best.

Index merge_into_mixture(Factors& factors, Index place, const Grams& grams, Index fixed) {
  const Merger merger = mergers_into_mixtures(grams, fixed)[place];
  for (Index j = 0; j < factors[kW].columns(); ++j)
    add_vector(factors[kernels::other_side(merger.side)], merger.shares[j], merger.component, j);
  return merger.component;
}

/// For counts, where every positive entry needs a positive fit: merges two components into one that has their
/// combined row and column sums. At least two must not be fixed.
Index merge_into_partner(Factors& factors, Index place, const Grams& grams, Index fixed) {
  const Index rank = factors[kW].columns();
  const auto sum_of = [&](Side side, Index k) {
    return std::reduce(factors[side].column(k), factors[side].column(k + 1));
  };
  std::vector<double> masses(rank);
  for (Index k = 0; k < rank; ++k) masses[k] = sum_of(kW, k) * sum_of(kH, k);
  std::vector<std::tuple<double, Index, Index>> pairs;
  for (Index k = fixed; k < rank; ++k) {
    for (Index j = fixed; j < k; ++j) {
      // For disjoint components, the cost is their total mass times the entropy of its split between them.
      const double both = masses[j] + masses[k];
      double cost = masses[j] * std::log(both / masses[j]) + masses[k] * std::log(both / masses[k]);
      for (const Matrix& gram : grams) cost *= 1 - gram(j, k) * gram(j, k) / (gram(j, j) * gram(k, k));
      // A dead component gives NaN, and costs nothing.
      pairs.emplace_back(std::fmax(cost, 0), j, k);
    }
  }
  std::ranges::sort(pairs);
  const auto [cost, kept, freed] = pairs[std::min(place, std::ssize(pairs) - 1)];
  const std::array sums{std::array{sum_of(kW, kept), sum_of(kW, freed)},
                        std::array{sum_of(kH, kept), sum_of(kH, freed)}};
  const double norm = std::sqrt(masses[kept] + masses[freed] + DBL_MIN);
  for (const Side side : {kW, kH}) {
    scale(column_of(factors[side], kept), sums[kernels::other_side(side)][0] / norm);
    add_vector(factors[side], sums[kernels::other_side(side)][1] / norm, freed, kept);
  }
  return freed;
}

/// Small problems have the most unequal local minima, and their trials take milliseconds.
bool is_small(const kernels::Problem& problem) {
  constexpr double kSmall = 1e5;
  return problem.shape.cells() * static_cast<double>(problem.rank) <= kSmall;
}

std::mt19937_64 random_for(const kernels::Problem& problem, const RestartRecord& record) {
  std::seed_seq seeds{problem.seed, problem.seed >> 32U, static_cast<std::uint64_t>(record.restart),
                      static_cast<std::uint64_t>(record.iterations)};
  return std::mt19937_64(seeds);
}

}  // namespace

Index replacements_to_try(const kernels::Problem& problem) {
  const Index learnt = problem.rank - problem.fixed_w;
  return is_small(problem) ? std::min<Index>(3 * learnt, 9) : std::min(learnt, kLeastUsefulTried);
}

Promise promise_of(const Factors& factors, const kernels::ScaledData& data, const kernels::Problem& problem,
                   const LineScales& scales, const RestartRecord& record, const DataProduct& product) {
  // Shares of the loss. A piece this large marks a saddle point, where every merger looks far dearer than it
  // is.
  constexpr double kLargePiece = 0.1;
  // Once the other components adapt to it, a piece gains up to twice its own size. Below this share that is
  // not worth a trial.
  constexpr double kNotablePiece = 0.02;
  if (is_small(problem)) return Promise::kMuch;
  if (problem.fixed_w == problem.rank) return Promise::kNone;
  const SerialBlas serial;
  const LineValues weights = line_weights(problem.loss, scales.sums);
  std::mt19937_64 random = random_for(problem, record);
  const Grams piece =
      grams_of(best_piece(Residual(factors, data, product), weights, random, kStarts), weights);
  // The weights for counts leave out a factor of X's sum, which is also the size that the misfit is relative
  // to.
  const double error = kernels::needs_every_entry(problem.loss) ? record.relative_error : record.misfit;
  const double loss = error * error * (loss_traits(problem.loss).is_for_counts ? 1 : data.squares);
  const double gain = piece[kW](0, 0) * piece[kH](0, 0) / loss;
  if (gain >= kLargePiece) return Promise::kMuch;
  const double cost =
      mergers_into_mixtures(grams_of(balanced(factors), weights), problem.fixed_w).front().cost / loss;
  return (gain >= kNotablePiece ? 2 : 1) * gain - cost > 2 * problem.stop.tol ? Promise::kSome
                                                                              : Promise::kNone;
}

Factors with_replacement(Factors factors, Index attempt, const kernels::ScaledData& data,
                         const kernels::Problem& problem, const LineScales& scales,
                         const RestartRecord& record, const DataProduct& product) {
  const SerialBlas serial;
  const LineValues weights = line_weights(problem.loss, scales.sums);
  // The least useful component gets most of the attempts. For counts, the two kinds of merger take turns.
  const Index learnt = problem.rank - problem.fixed_w;
  const bool has_counts = loss_traits(problem.loss).is_for_counts;
  const bool takes_partner = has_counts && learnt > 1 && attempt % 2 == 0;
  const Index turn = has_counts ? attempt / 2 : attempt;
  const Index place = std::min(learnt - 1, turn % 4 == 1 ? 1 + turn / 4 : 0);
  factors = balanced(std::move(factors));
  std::mt19937_64 random = random_for(problem, record);
  // The new component is found before the merge, or it would often be the one just removed.
  const Factors piece = best_piece(Residual(factors, data, product), weights, random,
                                   attempt < kLeastUsefulTried ? kStarts : 1);
  const Index freed = (takes_partner ? merge_into_partner : merge_into_mixture)(
      factors, place, grams_of(factors, weights), problem.fixed_w);
  for (const Side side : {kW, kH}) std::ranges::copy(piece[side].values(), factors[side].column(freed));
  return balanced(std::move(factors));
}

std::optional<Index> replace_for_batch(Factors& factors, const Matrix& all_gram,
                                       const kernels::ScaledData& batch, int threads) {
  // A gain below this share of the batch is rounding.
  constexpr double kLeastGain = 1e-9;
  const Merger cheapest =
      mergers_into_mixtures({inner_products(factors[kW], factors[kW]), all_gram}, 0).front();
  const double cost = std::max(kLeastGain * batch.squares, cheapest.cost);
  if (cost >= batch.squares) return std::nullopt;
  const LineValues weights{std::vector<double>(factors[kW].rows(), 1),
                           std::vector<double>(factors[kH].rows(), 1)};
  std::mt19937_64 random(factors[kH].rows());
  const auto product = [&](Side side, const Matrix& b) { return data_product(batch, side, b, threads); };
  const Factors piece = best_piece(Residual(factors, batch, product), weights, random, kStarts);
  if (!(std::pow(weights_of(piece).front(), 2) > cost)) return std::nullopt;
  std::ranges::copy(kernels::with_unit_vectors(piece)[kW].values(), factors[kW].column(cheapest.component));
  return cheapest.component;
}

double replacement_bytes(const kernels::Problem& problem) {
  const Index lines = problem.shape.rows + problem.shape.columns;
  return (Shape{lines, 2 * problem.rank + 4 * kStarts}.cells() +
          5 * Shape{problem.rank, problem.rank}.cells() + static_cast<double>(problem.missing)) *
         sizeof(double);
}

}  // namespace snmf
