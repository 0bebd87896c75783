#include "host/uniqueness/polyhedron.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "host/core/sparseness.hpp"

namespace snmf {
namespace {

/// The normals of the inequalities that hold as equations, as Q R, and their multipliers.
class ActiveSet {
 public:
  explicit ActiveSet(Index dimension) : q_(dimension, dimension), r_(dimension, dimension) {
    for (Index i = 0; i < dimension; ++i) q_(i, i) = 1;
  }

  [[nodiscard]] Index size() const { return std::ssize(multipliers); }
  [[nodiscard]] const double* axis(Index j) const { return q_.column(j); }

  /// Replaces a normal's first coordinates in Q by its coefficients in the active normals.
  void solve(Point& coordinates) const {
    for (Index i = size() - 1; i >= 0; --i) {
      coordinates[i] /= r_(i, i);
      for (Index j = 0; j < i; ++j) coordinates[j] -= r_(j, i) * coordinates[i];
    }
  }

  void add(Point& coordinates, double multiplier) {
    for (Index j = q_.rows() - 1; j > size(); --j) rotate(j - 1, coordinates[j - 1], coordinates[j]);
    std::copy_n(coordinates.begin(), size() + 1, r_.column(size()));
    multipliers.push_back(multiplier);
  }

  void drop(Index place) {
    std::copy(r_.column(place + 1), r_.column(size()), r_.column(place));
    multipliers.erase(multipliers.begin() + place);
    for (Index j = place; j < size(); ++j) {
      const auto [cosine, sine] = rotate(j, r_(j, j), r_(j + 1, j));
      for (Index later = j + 1; later < size(); ++later) turn(cosine, sine, r_(j, later), r_(j + 1, later));
    }
  }

  std::vector<double> multipliers;

 private:
  static void turn(double cosine, double sine, double& a, double& b) {
    std::tie(a, b) = std::pair(cosine * a + sine * b, cosine * b - sine * a);
  }

  /// The Givens rotation of Q's columns j and j + 1 that makes `b` zero.
  std::pair<double, double> rotate(Index j, double& a, double& b) {
    const double length = std::sqrt(a * a + b * b);
    if (b == 0 || length == 0) return {1, 0};
    const double cosine = a / length;
    const double sine = b / length;
    for (Index i = 0; i < q_.rows(); ++i) turn(cosine, sine, q_(i, j), q_(i, j + 1));
    a = length, b = 0;
    return {cosine, sine};
  }

  Matrix q_;
  Matrix r_;
};

}  // namespace

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

void Polyhedron::add(std::span<const double> coefficients, double value, Index first, Index stride) {
  const double norm = std::sqrt(dot(coefficients, coefficients));
  if (!(norm > 0)) return;
  rows_.push_back({value / norm, first, stride, std::ssize(coefficients_), std::ssize(coefficients)});
  for (const double coefficient : coefficients) coefficients_.push_back(coefficient / norm);
}

void Polyhedron::add_equation(std::span<const double> coefficients, double value, Index first, Index stride) {
  Point opposite(coefficients.begin(), coefficients.end());
  scale(opposite, -1);
  add(coefficients, value, first, stride);
  add(opposite, -value, first, stride);
}

double Polyhedron::product(const Row& row, const double* x) const {
  double sum = 0;
  for (Index j = 0; j < row.size; ++j) sum += coefficients_[row.start + j] * x[row.first + j * row.stride];
  return sum;
}

std::optional<Point> Polyhedron::nearest_to(Point x, double& operations) const {
  // A normal with less than this outside the span of the active ones depends on them.
  constexpr double kIndependent = 1e-9;
  const double tolerance = 2e-14 * (1 + std::sqrt(dot(x, x)));
  ActiveSet active(dimension_);
  Point coordinates(dimension_);
  Point shares;
  // Rows that pin a point from all sides contradict each other by their rounding.
  std::vector<bool> is_waived(rows_.size());
  for (Index round = 0; round < 20 * dimension_ + 20; ++round) {
    operations -= static_cast<double>(4 * std::ssize(coefficients_) + 16 * dimension_ * dimension_);
    const Row* row = nullptr;
    double violation = tolerance;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const double own = -(rows_[i].value + product(rows_[i], x.data()));
      if (own > violation && !is_waived[i]) violation = own, row = &rows_[i];
    }
    if (row == nullptr) return x;
    for (double multiplier = 0;;) {
      for (Index j = 0; j < dimension_; ++j) coordinates[j] = product(*row, active.axis(j));
      const std::span<const double> free = std::span(coordinates).subspan(active.size());
      const double free_squares = dot(free, free);
      const double full_step =
          free_squares > kIndependent * kIndependent ? violation / free_squares : HUGE_VAL;
      if (full_step == HUGE_VAL && multiplier == 0 && violation < 100 * tolerance) {
        is_waived[row - rows_.data()] = true;
        break;
      }
      shares = coordinates;
      active.solve(shares);
      double step = full_step;
      Index leaving = -1;
      for (Index j = 0; j < active.size(); ++j) {
        if (shares[j] > kIndependent && active.multipliers[j] < step * shares[j])
          step = active.multipliers[j] / shares[j], leaving = j;
      }
      if (!(step < HUGE_VAL)) return std::nullopt;
      for (Index j = active.size(); j < dimension_ && full_step < HUGE_VAL; ++j) {
        for (Index i = 0; i < dimension_; ++i) x[i] += step * coordinates[j] * active.axis(j)[i];
        violation -= step * coordinates[j] * coordinates[j];
      }
      for (Index j = 0; j < active.size(); ++j) active.multipliers[j] -= step * shares[j];
      multiplier += step;
      if (leaving < 0) {
        active.add(coordinates, multiplier);
        break;
      }
      active.drop(leaving);
    }
  }
  return std::nullopt;
}

}  // namespace snmf
