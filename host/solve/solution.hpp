// Operations on a pair of factors: scaling, products, feasibility, and the distance to another pair.
#pragma once

#include <vector>

#include "host/core/wide_loops.hpp"
#include "kernels/backend.hpp"

namespace snmf {

using kernels::Factors;
using kernels::kH;
using kernels::kW;

/// Below this misfit a fit is close: slow progress is lost in float32's rounding error.
inline constexpr double kFloat32Limit = 5e-3;

/// Gives each component's two vectors the same norm, where neither is zero. WH stays as it is.
Factors balanced(Factors factors);

Factors without_negatives(Factors factors);

/// To the nearest vector of any norm whose 1-norm is `unit_l1` times its 2-norm. It never becomes zero.
void move_to_sparseness(std::span<double> vector, double unit_l1);

/// The product of each component's two norms.
std::vector<double> weights_of(const Factors& factors);
Index dead_components(const Factors& factors);

/// Each component's part in the sum of WH, for factors of any scale. `h` is rank x samples.
std::vector<double> component_shares(const MatrixView& w, const MatrixView& h);

/// A'B.
Matrix inner_products(const Matrix& a, const Matrix& b);
/// AB.
Matrix matrix_product(const Matrix& a, const Matrix& b);
Matrix product_of(const Factors& factors);

// For matrices of one shape.
void add_to(Matrix& matrix, double times, const Matrix& other);
void add_to(Factors& factors, double times, const Factors& other);
void multiply_entries(Matrix& matrix, const Matrix& by);

/// Single entries of WH.
class FittedEntries {
 public:
  explicit FittedEntries(const Factors& factors) {
    for (const auto side : {kW, kH}) {
      rows_[side] = Matrix(kernels::divide_up(factors[side].columns(), Lanes<>::kCount) * Lanes<>::kCount,
                           factors[side].rows());
      factors[side].view().transposed().copy_to(rows_[side].data(), rows_[side].rows());
    }
  }
  double operator()(Index row, Index column) const {
    Lanes sums;
    Lanes<>::for_each(rows_[kW].rows(), [&sums, w = rows_[kW].column(row), h = rows_[kH].column(column)](
                                            Index lane, Index k) { sums[lane] += w[k] * h[k]; });
    return sums.sum();
  }

 private:
  /// Transposed, and padded with zeros to whole lanes.
  Factors rows_;
};

/// Whether no entry is negative and every constrained vector has its sparseness, to within `rounding`.
bool is_feasible(const Factors& factors, const kernels::UnitL1& unit_l1, double rounding = 1e-12);

/// Of vectors at unit norm. Two zero vectors are the same, so theirs is 1.
Matrix cosines_between(const Matrix& unit_vectors, const Matrix& others);

/// The pairing of components with the least sum of squared distances between their unit vectors.
struct Match {
  /// For each component of the first solution: its partner, and the mean and the lower of their two cosines.
  std::vector<int> partners;
  std::vector<double> cosines;
  std::vector<double> lower_cosines;
  /// The largest distance between matched unit vectors.
  double distance = 0;
};
Match match(const Factors& first, const Factors& second);

/// The distance of their match, or infinity for some of the pairs that are further apart than `within`. Most
/// unlike pairs take only a few products of vectors.
double distance_between(const Factors& first, const Factors& second, double within);

/// `second` with each component in its partner's place.
Factors in_matching_order(const Factors& second, const Match& match);

/// X B if `side` is kW, and X'B if it is kH, in float64 and in solver units (see ScaledData).
/// A missing entry counts as the mean.
Matrix data_product(const kernels::ScaledData& data, kernels::Side side, const Matrix& b, int threads);

}  // namespace snmf
