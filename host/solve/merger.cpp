#include "host/solve/merger.hpp"

#include <algorithm>
#include <utility>

#include "host/core/blas.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/nnls.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

using kernels::Side;

void add_vector(Matrix& factor, double share, Index from, Index to) {
  cblas_daxpy(static_cast<blasint>(factor.rows()), share, factor.column(from), 1, factor.column(to), 1);
}

/// A vector as a non-negative mixture of the others on its side.
struct Mixture {
  std::vector<double> shares;
  /// The squares of what that leaves of it.
  double left;
};

Mixture mixture_for(Index k, Matrix gram) {
  const double squares = std::exchange(gram(k, k), 0);
  const std::vector<double> pull(gram.column(k), gram.column(k + 1));
  std::vector<double> shares = non_negative_minimum(gram, pull);
  const double explained = std::inner_product(pull.begin(), pull.end(), shares.begin(), 0.0);
  return {std::move(shares), std::max(0.0, squares - explained)};
}

}  // namespace

Index merge_into_mixture(Factors& factors, Index place, const Grams& grams) {
  struct Merger {
    Index component;
    Side side;
    std::vector<double> shares;
    /// The loss that is left once both factors have adapted.
    double cost;
  };
  std::vector<Merger> mergers;
  for (Index k = 0; k < factors[kW].columns(); ++k) {
    std::array mixtures{mixture_for(k, grams[kW]), mixture_for(k, grams[kH])};
    const Side side = mixtures[kW].left * grams[kH](k, k) <= mixtures[kH].left * grams[kW](k, k) ? kW : kH;
    mergers.push_back({k, side, std::move(mixtures[side].shares), mixtures[kW].left * mixtures[kH].left});
  }
  std::ranges::stable_sort(mergers, {}, &Merger::cost);
  const Merger& merger = mergers[place];
  for (Index j = 0; j < factors[kW].columns(); ++j)
    add_vector(factors[kernels::other_side(merger.side)], merger.shares[j], merger.component, j);
  return merger.component;
}

Index merge_into_partner(Factors& factors, Index place, const Grams& grams) {
  const Index rank = factors[kW].columns();
  const auto sum_of = [&](Side side, Index k) {
    return std::reduce(factors[side].column(k), factors[side].column(k + 1));
  };
  std::vector<double> masses(rank);
  for (Index k = 0; k < rank; ++k) masses[k] = sum_of(kW, k) * sum_of(kH, k);
  std::vector<std::tuple<double, Index, Index>> pairs;
  for (Index k = 0; k < rank; ++k) {
    for (Index j = 0; j < k; ++j) {
      // If they share nothing, the cost is their sum times the entropy of its split.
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

}  // namespace snmf
