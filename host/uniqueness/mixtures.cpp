#include "host/uniqueness/mixtures.hpp"

#include <algorithm>
#include <numeric>

#include "host/core/sparseness.hpp"

namespace snmf {

Factors with_unit_sums(Factors factors, kernels::Side side) {
  for (Index k = 0; k < factors[side].columns(); ++k) {
    const double sum = std::reduce(factors[side].column(k), factors[side].column(k + 1));
    scale(column_of(factors[side], k), 1 / sum);
    scale(column_of(factors[1 - side], k), sum);
  }
  return factors;
}

Walls::Walls(const Matrix& vectors, std::vector<int> chosen)
    : normals(vectors.columns(), std::ssize(chosen)), lines(std::move(chosen)) {
  for (Index wall = 0; wall < count(); ++wall) {
    double sum = 0;
    for (Index k = 0; k < rank(); ++k) sum += normals(k, wall) = vectors(lines[wall], k);
    scale(column_of(normals, wall), 1 / sum);
  }
}

Matrix sphere_through(const Matrix& vectors) {
  Matrix gram = inner_products(vectors, vectors);
  double least = HUGE_VAL;
  for (Index k = 0; k < gram.rows(); ++k) least = std::min(least, gram(k, k));
  scale(entries_of(gram), 1 / least);
  return gram;
}

Matrix identity(Index size) {
  Matrix matrix(size, size);
  for (Index k = 0; k < size; ++k) matrix(k, k) = 1;
  return matrix;
}

Point axis_point(Index rank, Index k) {
  Point point(rank);
  point[k] = 1;
  return point;
}

double inner(const Matrix& gram, std::span<const double> a, std::span<const double> b) {
  double sum = 0;
  for (Index k = 0; k < gram.rows(); ++k) sum += b[k] * dot(a, column_of(gram, k));
  return sum;
}

Point first_crossing(const Matrix& sphere, const Point& outside, const Point& other) {
  Point way(outside.size());
  std::ranges::transform(other, outside, way.begin(), std::minus{});
  const double excess = std::max(0.0, inner(sphere, outside, outside) - 1);
  const double slope = inner(sphere, way, outside);
  const double discriminant = slope * slope - inner(sphere, way, way) * excess;
  const double share =
      slope < 0 && discriminant > 0 ? std::min(1.0, excess / (std::sqrt(discriminant) - slope)) : 1;
  std::ranges::transform(outside, way, way.begin(),
                         [&](double from, double change) { return from + share * change; });
  return way;
}

}  // namespace snmf
