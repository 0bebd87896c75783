#include "host/solve/nnls.hpp"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace snmf {
namespace {

using Vector = std::vector<double>;

/// The variables that may be positive, and the Cholesky factor (by rows) of their block of the Gram matrix.
class FreeSet {
 public:
  explicit FreeSet(const Matrix& gram) : gram_(gram) {}

  [[nodiscard]] const std::vector<Index>& members() const { return members_; }

  void add(Index k) {
    // A linearly dependent variable gets a tiny pivot. Its long step ends when another one reaches zero.
    constexpr double kLeastPivot = 1e-14;
    Vector row(members_.size());
    std::ranges::transform(members_, row.begin(), [&](Index j) { return gram_(j, k); });
    solve_lower(row);
    const double pivot = gram_(k, k) - std::transform_reduce(row.begin(), row.end(), row.begin(), 0.0);
    row.push_back(std::sqrt(std::max(pivot, kLeastPivot * gram_(k, k))));
    rows_.push_back(std::move(row));
    members_.push_back(k);
  }

  void drop_zeros(const Vector& h) {
    const auto first = std::ranges::find_if(members_, [&](Index k) { return h[k] == 0; });
    const std::vector<Index> later(first, members_.end());
    members_.erase(first, members_.end());
    rows_.resize(members_.size());
    for (const Index k : later) {
      if (h[k] > 0) add(k);
    }
  }

  /// The unconstrained minimiser over the members, in their order.
  [[nodiscard]] Vector minimum(const Vector& overlaps) const {
    Vector z(members_.size());
    std::ranges::transform(members_, z.begin(), [&](Index k) { return overlaps[k]; });
    solve_lower(z);
    for (Index i = std::ssize(z) - 1; i >= 0; --i) {
      z[i] /= rows_[i][i];
      for (Index j = 0; j < i; ++j) z[j] -= rows_[i][j] * z[i];
    }
    return z;
  }

 private:
  void solve_lower(Vector& x) const {
    for (Index i = 0; i < std::ssize(x); ++i) {
      x[i] = (x[i] - std::transform_reduce(x.begin(), x.begin() + i, rows_[i].begin(), 0.0)) / rows_[i][i];
    }
  }

  const Matrix& gram_;
  std::vector<Index> members_;
  std::vector<Vector> rows_;
};

/// The variable at zero along which the loss falls most, or -1 if none does beyond rounding.
Index steepest(const Matrix& gram, const Vector& overlaps, const Vector& h, const FreeSet& free) {
  constexpr double kRounding = 4e-15;
  Index best = -1;
  double best_slope = 0;
  for (Index k = 0; k < gram.rows(); ++k) {
    if (h[k] > 0 || !(gram(k, k) > 0)) continue;
    double descent = overlaps[k];
    for (const Index j : free.members()) descent -= gram(j, k) * h[j];
    const double slope = descent / std::sqrt(gram(k, k));
    if (descent > kRounding * std::abs(overlaps[k]) && slope > best_slope) best = k, best_slope = slope;
  }
  return best;
}

}  // namespace

Vector non_negative_minimum(const Matrix& gram, const Vector& overlaps, Vector start) {
  Vector h = std::move(start);
  h.resize(overlaps.size());
  FreeSet free(gram);
  for (Index k = 0; k < gram.rows(); ++k) {
    h[k] = gram(k, k) > 0 ? h[k] : 0;
    if (h[k] > 0) free.add(k);
  }
  // Only a guard against cycling. Lawson and Hanson allow three rounds for each variable.
  for (Index round = 0; round < 10 * (gram.rows() + 1); ++round) {
    Index entering = -1;
    if (round > 0) {
      entering = steepest(gram, overlaps, h, free);
      if (entering < 0) break;
      free.add(entering);
    }
    for (Index blocking = 0; blocking >= 0;) {
      const Vector z = free.minimum(overlaps);
      const std::vector<Index>& members = free.members();
      double share = 1;
      blocking = -1;
      for (std::size_t i = 0; i < z.size(); ++i) {
        const double now = h[members[i]];
        if (z[i] < 0 && now <= share * (now - z[i])) share = now / (now - z[i]), blocking = members[i];
      }
      if (blocking >= 0 && blocking == entering && share == 0) return h;
      for (std::size_t i = 0; i < z.size(); ++i)
        h[members[i]] = std::max(0.0, std::lerp(h[members[i]], z[i], share));
      if (blocking >= 0) h[blocking] = 0;
      free.drop_zeros(h);
    }
  }
  return h;
}

SharedGram::SharedGram(Matrix gram) : gram_(std::move(gram)), inverse_(gram_) {
  // The inverse loses this many times the rounding error.
  constexpr double kMostCondition = 1e5;
  const auto size = static_cast<lapack_int>(gram_.rows());
  bool is_usable = LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'L', size, inverse_.data(), size) == 0 &&
                   LAPACKE_dpotri(LAPACK_COL_MAJOR, 'L', size, inverse_.data(), size) == 0;
  for (Index k = 0; k < size; ++k) {
    is_usable = is_usable && gram_(k, k) * inverse_(k, k) * size < kMostCondition;
    for (Index j = 0; j < k; ++j) inverse_(j, k) = inverse_(k, j);
  }
  if (!is_usable) inverse_ = {};
}

Vector SharedGram::minimum(const Vector& overlaps) const {
  const auto size = static_cast<blasint>(inverse_.rows());
  if (size == 0) return non_negative_minimum(gram_, overlaps);
  Vector shortfall(size);
  cblas_dgemv(CblasColMajor, CblasNoTrans, size, size, -1, inverse_.data(), size, overlaps.data(), 1, 0,
              shortfall.data(), 1);
  if (3 * std::ranges::count_if(shortfall, [](double value) { return value > 0; }) > size)
    return non_negative_minimum(gram_, overlaps);
  // The constraints' multipliers solve a problem of the same kind, and are positive where h is zero.
  const Vector multipliers = non_negative_minimum(inverse_, shortfall);
  Vector h(size);
  for (Index k = 0; k < size; ++k) {
    if (multipliers[k] > 0) cblas_daxpy(size, multipliers[k], inverse_.column(k), 1, h.data(), 1);
  }
  for (Index k = 0; k < size; ++k) h[k] = multipliers[k] > 0 ? 0 : std::max(0.0, h[k] - shortfall[k]);
  return h;
}

}  // namespace snmf
