#include "host/checker/geometry.hpp"

#include <cblas.h>
#include <lapacke.h>

#include <cfloat>
#include <cstdint>
#include <numeric>

namespace snmf::checker {
namespace {

/// Lines below the first are not used, so underflow changes no wall by more than the second.
constexpr double kLeastLine = 1e-200;
constexpr double kUnderflow = 1e-100;

/// Scales to 1-norm 1. Returns whether the line was large enough; if not, it becomes zero.
bool normalize(std::span<double> line) {
  double sum = 0;
  for (const double entry : line) sum += std::abs(entry);
  const bool is_usable = sum > kLeastLine && sum < 1 / kLeastLine;
  for (double& entry : line) entry = is_usable ? entry / sum : 0;
  return is_usable;
}

Matrix gram_of(const Matrix& matrix) {
  const auto rows = static_cast<int>(matrix.rows());
  const auto columns = static_cast<int>(matrix.columns());
  Matrix gram(columns, columns);
  cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, columns, columns, rows, 1, matrix.data(), rows,
              matrix.data(), rows, 0, gram.data(), columns);
  return gram;
}

/// Bounds the largest singular value. The Frobenius norm does, and each squaring brings it closer.
Interval spectral_norm(Matrix matrix, int squarings) {
  const Interval frobenius = norm_of(matrix.values(), 0);
  if (squarings == 0) return frobenius;
  const int exponent = std::ilogb(frobenius.high);
  for (double& entry : std::span(matrix.data(), matrix.values().size())) entry = std::ldexp(entry, -exponent);
  // Its squared Frobenius norm is now under 4.
  const double rounding = 4 * static_cast<double>(matrix.rows() + 1) * DBL_EPSILON;
  return root(spectral_norm(gram_of(matrix), squarings - 1) + rounding) * std::ldexp(1, exponent);
}

/// The equations of a corner: rank - 1 walls, and the sum of the coefficients. Each row has 1-norm 1.
class CornerSystem {
 public:
  CornerSystem(Index rank, double error)
      : rank_(rank), error_(error), lu_(rank * rank), x_(rank), work_(rank) {}

  /// Solves for the corner less axis k, by Gaussian elimination. Exact zeros so give exactly the axis.
  void solve(const std::vector<std::span<const double>>& walls, Index k) {
    double largest_entry = 0;
    for (Index i = 0; i < rank_; ++i) {
      const bool is_sum = i == rank_ - 1;
      for (Index j = 0; j < rank_; ++j) at(i, j) = is_sum ? 1 / static_cast<double>(rank_) : walls[i][j];
      x_[i] = is_sum ? 0 : -walls[i][k];
      largest_entry = std::max(largest_entry, std::abs(x_[i]));
    }
    eliminate();
    const double backward = bound_inverse();
    require(inverse_norm_ * backward < 0.25, "a basis is singular, or too nearly so");
    double largest = 0;
    for (Index i = rank_ - 1; i >= 0; --i) {
      for (Index j = i + 1; j < rank_; ++j) x_[i] -= at(i, j) * x_[j];
      x_[i] /= at(i, i);
      largest = std::max(largest, std::abs(x_[i]));
    }
    inverse_norm_ *= 2;
    doubt_ = static_cast<double>(rank_) * inverse_norm_ *
             (backward * largest + error_ * largest_entry + kUnderflow);
  }

  [[nodiscard]] const std::vector<double>& offset() const { return x_; }
  /// Bounds the 1-norm of the offset's error.
  [[nodiscard]] double doubt() const { return doubt_; }
  /// Bounds the true system's inverse, in the infinity norm.
  [[nodiscard]] double inverse_norm() const { return inverse_norm_; }
  /// Of the true determinant.
  [[nodiscard]] int sign() const { return sign_; }

 private:
  double& at(Index i, Index j) { return lu_[i * rank_ + j]; }

  void eliminate() {
    sign_ = 1;
    for (Index j = 0; j < rank_; ++j) {
      Index pivot = j;
      for (Index i = j + 1; i < rank_; ++i) pivot = std::abs(at(i, j)) > std::abs(at(pivot, j)) ? i : pivot;
      if (pivot != j) {
        std::swap_ranges(&at(j, 0), &at(j, 0) + rank_, &at(pivot, 0));
        std::swap(x_[j], x_[pivot]);
      }
      require(std::abs(at(j, j)) > kUnderflow, "a basis is singular, or too nearly so");
      sign_ *= (pivot != j) == (at(j, j) < 0) ? 1 : -1;
      for (Index i = j + 1; i < rank_; ++i) {
        const double multiple = at(i, j) /= at(j, j);
        for (Index l = j + 1; l < rank_; ++l) at(i, l) -= multiple * at(j, l);
        x_[i] -= multiple * x_[j];
      }
    }
  }

  /// Bounds the norm of inv(LU) by solving with the entries' sizes. Returns how far LU may be from the true
  /// system.
  double bound_inverse() {
    double sizes = 0;
    for (Index i = 0; i < rank_; ++i) {
      work_[i] = 1;
      for (Index j = 0; j < i; ++j) work_[i] += std::abs(at(i, j)) * work_[j];
    }
    inverse_norm_ = 0;
    for (Index i = rank_ - 1; i >= 0; --i) {
      for (Index j = i; j < rank_; ++j) sizes += std::abs(at(i, j));
      for (Index j = i + 1; j < rank_; ++j) work_[i] += std::abs(at(i, j)) * work_[j];
      work_[i] /= std::abs(at(i, i));
      require(std::isfinite(work_[i]), "a basis is singular, or too nearly so");
      inverse_norm_ = std::max(inverse_norm_, work_[i]);
    }
    // No entry of L exceeds 1, so the sum of U's sizes bounds the norm of |L||U|.
    return 2 * static_cast<double>(rank_) * DBL_EPSILON * sizes + error_;
  }

  Index rank_;
  double error_;
  std::vector<double> lu_;
  std::vector<double> x_;
  std::vector<double> work_;
  double inverse_norm_ = 0;
  double doubt_ = 0;
  int sign_ = 1;
};

/// Each face, a basis less one line, must be met equally often from both sides.
void require_closed(const std::vector<int>& fan, const std::vector<int>& signs, std::size_t size) {
  struct Face {
    std::uint64_t hash;
    /// In `fan`, of the line that is left out.
    std::size_t place;
  };
  const auto scrambled = [](std::uint64_t line) {
    line = (line + 1) * 0x9e3779b97f4a7c15;
    line = (line ^ line >> 31) * 0xbf58476d1ce4e5b9;
    return line ^ line >> 29;
  };
  std::vector<Face> faces;
  faces.reserve(fan.size());
  for (std::size_t first = 0; first < fan.size(); first += size) {
    std::uint64_t hash = 0;
    for (std::size_t i = 0; i < size; ++i) hash += scrambled(fan[first + i]);
    for (std::size_t i = 0; i < size; ++i) faces.push_back({hash - scrambled(fan[first + i]), first + i});
  }
  // The hash only brings equal faces together. They are compared in full.
  std::ranges::sort(faces, {}, &Face::hash);
  const auto are_equal = [&](std::size_t a, std::size_t b) {
    const std::size_t without_a = a % size;
    const std::size_t without_b = b % size;
    for (std::size_t i = 0; i + 1 < size; ++i) {
      if (fan[a - without_a + i + (i >= without_a ? 1 : 0)] !=
          fan[b - without_b + i + (i >= without_b ? 1 : 0)])
        return false;
    }
    return true;
  };
  Index count = 0;
  for (std::size_t i = 0; i < faces.size(); ++i) {
    const std::size_t place = faces[i].place;
    require(count == 0 || are_equal(place, faces[i - 1].place), "the fan does not close");
    count += place % size % 2 == 0 ? signs[place / size] : -signs[place / size];
  }
  require(count == 0, "the fan does not close");
}

}  // namespace

Interval norm_of(std::span<const double> values, double error) {
  const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  return root(within(squares, 3 * error + static_cast<double>(values.size()) * DBL_EPSILON) +
              Interval(0, kLeastLine));
}

// With T near the inverse of M's triangular factor, M T is nearly orthonormal. Any T would give a true bound.
double least_singular_value(const Matrix& matrix, double error) {
  const auto rows = static_cast<int>(matrix.rows());
  const auto columns = static_cast<int>(matrix.columns());
  if (rows < columns) return 0;
  Matrix work = matrix;
  Matrix inverse(columns, columns);
  std::vector<double> reflectors(columns);
  LAPACKE_dgeqrf(LAPACK_COL_MAJOR, rows, columns, work.data(), rows, reflectors.data());
  for (Index j = 0; j < columns; ++j) std::copy_n(work.column(j), j + 1, inverse.column(j));
  if (LAPACKE_dtrtri(LAPACK_COL_MAJOR, 'U', 'N', columns, inverse.data(), columns) != 0 ||
      !std::ranges::all_of(inverse.values(), [](double entry) { return std::abs(entry) < 1e50; }))
    return 0;
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, rows, columns, columns, 1, matrix.data(), rows,
              inverse.data(), columns, 0, work.data(), rows);
  Matrix defect = gram_of(work);
  for (Index j = 0; j < columns; ++j) defect(j, j) -= 1;
  const Interval size = norm_of(work.values(), 0);
  const Interval skew = norm_of(defect.values(), DBL_EPSILON) + rows * DBL_EPSILON * size * size;
  if (!(skew.high < 1)) return 0;
  const Interval inverse_norm = norm_of(inverse.values(), 0);
  const Interval rounding = (2 * error + columns * DBL_EPSILON) * norm_of(matrix.values(), 0) * inverse_norm;
  return ((root(1 - skew) - rounding) / spectral_norm(std::move(inverse), 3).high).low;
}

std::vector<double> unit_line(const Matrix& vectors, int line) {
  require(line >= 0 && line < vectors.rows(), "it names a line that the factors lack");
  std::vector<double> entries(vectors.columns());
  for (Index k = 0; k < vectors.columns(); ++k) entries[k] = vectors(line, k);
  require(normalize(entries), "it uses a line of zeros");
  return entries;
}

Geometry::Geometry(const Matrix& vectors, double error, Metric metric)
    : rank_(vectors.columns()),
      error_(2 * error),
      walls_(vectors.transposed()),
      gram_(metric == kOfVectors ? gram_of(vectors) : Matrix(rank_, rank_)) {
  for (Index line = 0; line < walls_.columns(); ++line)
    normalize({walls_.column(line), walls_.column(line + 1)});
  for (Index k = 0; metric == kOfCoefficients && k < rank_; ++k) gram_(k, k) = 1;
  const auto entry = [&](Index j, Index k) { return within(gram_(j, k), 4 * error); };
  squared_norms_ = entry(0, 0);
  for (Index k = 1; k < rank_; ++k) {
    const Interval own = entry(k, k);
    squared_norms_ = {std::min(squared_norms_.low, own.low), std::max(squared_norms_.high, own.high)};
    for (Index j = 0; j < k; ++j)
      least_squared_gap_ = std::min(least_squared_gap_, (own + entry(j, j) - 2 * entry(j, k)).low);
  }
}

std::span<const double> Geometry::wall(int line) const {
  require(line >= 0 && line < walls_.columns(), "it names a line that the factors lack");
  return {walls_.column(line), walls_.column(line + 1)};
}

std::vector<Geometry::Corner> Geometry::corners_of(const std::vector<int>& fan,
                                                   const VectorProof* proof) const {
  const auto size = static_cast<std::size_t>(rank_ - 1);
  require(!fan.empty() && size > 0 && fan.size() % size == 0, "the fan has no whole bases");
  std::vector<double> cut = proof != nullptr ? proof->cut : std::vector<double>();
  normalize(cut);
  CornerSystem system(rank_, error_);
  std::vector<std::span<const double>> walls(size);
  std::vector<double> heights(rank_);
  std::vector<double> point;
  std::vector<Corner> corners;
  std::vector<int> signs;
  for (std::size_t first = 0; first < fan.size(); first += size) {
    std::ranges::fill(heights, 0);
    for (std::size_t i = 0; i < size; ++i) {
      const int line = fan[first + i];
      require(i == 0 || line > fan[first + i - 1], "a basis is not in rising order");
      walls[i] = !cut.empty() && line == walls_.columns() ? cut : wall(line);
      for (Index k = 0; k < rank_; ++k) heights[k] += walls[i][k];
    }
    const Index axis =
        proof != nullptr ? proof->component : std::ranges::min_element(heights) - heights.begin();
    system.solve(walls, axis);
    signs.push_back(system.sign());
    point = system.offset();
    double distance = system.doubt();
    for (const double entry : point) distance += std::abs(entry);
    point[axis] += 1;
    double squared_norm = 0;
    for (Index k = 0; k < rank_; ++k)
      squared_norm += point[k] * std::inner_product(point.begin(), point.end(), gram_.column(k), 0.0);
    squared_norm += squared_norms_.high * (1 + distance) * (6 * error_ * (1 + distance) + 3 * system.doubt());
    require(std::isfinite(squared_norm), "a corner is not finite");
    corners.push_back({distance * (1 + error_), squared_norm});
  }
  require_closed(fan, signs, size);
  return corners;
}

// A mixture is a mean of corners. If its squared norm is `low` or more, their mean deficit below `top` is at
// most top - low. So if distance <= near + slope * deficit for each, the mean distance is bounded too.
double Geometry::mean_distance(const std::vector<Corner>& corners, double low) {
  const double top = std::max(low, std::ranges::max(corners, {}, &Corner::squared_norm).squared_norm);
  double best = 1;
  for (int exponent = -50; exponent <= -10; exponent += 2) {
    const double near = std::ldexp(1, exponent);
    double slope = 0;
    for (const Corner& corner : corners) {
      if (corner.distance > near)
        slope = std::max(slope, (corner.distance - near) / (top - corner.squared_norm));
    }
    if (slope < 1e100)
      best = std::min(best, (near + within(slope, 4 * DBL_EPSILON) * (top - Interval(low))).high);
  }
  require(best < 1, "a corner other than a true vector reaches the sparseness");
  return best;
}

Interval Geometry::distance_from_simplex(const std::vector<int>& pure) const {
  require(std::ssize(pure) == rank_, "it needs one pure line for each component");
  Interval impurity = 0;
  for (Index k = 0; k < rank_; ++k) {
    const std::span<const double> line = wall(pure[k]);
    double other = kUnderflow;
    for (Index j = 0; j < rank_; ++j) other = j == k ? other : std::max(other, line[j]);
    impurity = impurity + (within(other, error_) + kUnderflow) / within(line[k], error_);
  }
  return 2 * impurity / (1 - impurity);
}

Geometry::PairTerms Geometry::terms_of(const std::vector<WeightedPair>& pairs, double low) const {
  constexpr double kMostEntries = 1e8;
  const Index unknowns = rank_ * (rank_ - 1) / 2;
  require(unknowns > 0 && std::ssize(pairs) >= unknowns, "it has too few pairs to fix a mixture");
  require(Shape{std::ssize(pairs), unknowns}.cells() <= kMostEntries, "it has too many pairs to check");
  PairTerms terms{Matrix(std::ssize(pairs), unknowns), 0, 0};
  std::vector<double> squares(rank_);
  for (Index p = 0; p < std::ssize(pairs); ++p) {
    const auto [first, second, weight] = pairs[p];
    require(weight > 0 && weight < 1e50, "a pair's weight is not positive");
    const std::span<const double> s = wall(first);
    const std::span<const double> t = wall(second);
    for (Index k = 0, unknown = 0; k < rank_; ++k) {
      squares[k] += weight * s[k] * t[k];
      for (Index j = 0; j < k; ++j) terms.products(p, unknown++) = weight * (s[j] * t[k] + s[k] * t[j]);
    }
  }
  const double sum_error = 3 * error_ + static_cast<double>(pairs.size()) * DBL_EPSILON;
  const auto size_of = [](Interval value) { return std::max(-value.low, value.high); };
  std::vector<double> residuals;
  for (Index k = 0; k < rank_; ++k) {
    for (Index j = 0; j < k; ++j) {
      const double* const column = terms.products.column(std::ssize(residuals));
      const Interval sum = within(std::accumulate(column, column + pairs.size(), 0.0), sum_error);
      residuals.push_back(size_of(2 * (1 - within(gram_(j, k), 4 * error_) / low) - sum));
    }
  }
  // The last term of each covers underflow.
  terms.residual = (norm_of(residuals, 0) + 1e-30).high;
  terms.diagonal =
      (size_of(1 - squared_norms_ / low) + 2 * within(std::ranges::max(squares), sum_error) + 1e-30).high;
  return terms;
}

double Geometry::largest_squared_norm(const Enclosure& enclosure) const {
  if (!enclosure.fan.empty())
    return std::ranges::max(corners_of(enclosure.fan, nullptr), {}, &Corner::squared_norm).squared_norm;
  if (enclosure.pairs.empty()) {
    const Interval growth = 1 + distance_from_simplex(enclosure.pure);
    return (squared_norms_ * growth * growth).high;
  }
  // Only in the metric of the coefficients, which is the only one that asks.
  const PairTerms terms = terms_of(enclosure.pairs, 1);
  return (1 / (1 - Interval(terms.diagonal) - terms.residual)).high;
}

double Geometry::tangent_to_an_axis(const Enclosure& enclosure, double low) const {
  if (enclosure.fan.empty() && !enclosure.pairs.empty()) {
    const PairTerms terms = terms_of(enclosure.pairs, low);
    const Interval margin = Interval(least_singular_value(terms.products, 3 * error_)) - terms.residual;
    require(margin.low > 0, "its pairs do not add up to the sphere, or do not fix a mixture");
    const Interval sine = root(2) * terms.diagonal / margin;
    return (sine / (1 - sine)).high;
  }
  // The mixture is this near to a convex mixture of the true vectors, which is long only if one has nearly
  // all the weight.
  const Interval distance = enclosure.fan.empty() ? distance_from_simplex(enclosure.pure)
                                                  : mean_distance(corners_of(enclosure.fan, nullptr), low);
  const Interval high = squared_norms_.high;
  const double norm = std::max(0.0, (root(low) - distance * root(high)).low);
  const Interval other_weight = 2 * (high - Interval(norm) * norm) / least_squared_gap_;
  return tangent_within(distance + 2 * std::max(0.0, other_weight.high));
}

double Geometry::tangent_beyond_cut(const VectorProof& proof, double low) const {
  return tangent_within(mean_distance(corners_of(proof.fan, &proof), low));
}

// One of the mixtures is no further from the basis's walls, in sum, than their mean `point` is.
double Geometry::tangent_at_anchor(const VectorProof& proof, std::span<const double> point) const {
  require(rank_ > 1 && std::ssize(proof.fan) == rank_ - 1, "an anchor needs one basis");
  std::vector<std::span<const double>> walls;
  Interval heights = kUnderflow;
  for (const int line : proof.fan) {
    const std::span<const double> entries = walls.emplace_back(wall(line));
    const double height = std::inner_product(point.begin(), point.end(), entries.begin(), 0.0);
    heights = heights + within(height + entries[proof.component], 4 * error_) + kUnderflow;
  }
  CornerSystem system(rank_, error_);
  system.solve(walls, proof.component);
  return tangent_within(static_cast<double>(rank_) * heights * system.inverse_norm());
}

}  // namespace snmf::checker
