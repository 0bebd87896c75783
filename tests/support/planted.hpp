// Data of the kinds on which a plain descent, or a plain verdict, goes wrong.
#pragma once

#include "tests/reference/reference.hpp"
#include "tests/support/matrices.hpp"

namespace snmf::test {

template <class F>
Matrix mapped(Matrix x, F f) {
  std::ranges::transform(x.values(), x.data(), f);
  return x;
}

/// Cubes of uniform draws, so that the parts are unlike each other.
inline Matrix planted(Index rows, Index columns, Index rank, unsigned seed) {
  const auto cube = [](double value) { return value * value * value; };
  return reference::product(mapped(random_matrix(rows, rank, seed), cube),
                            mapped(random_matrix(rank, columns, seed + 1000), cube));
}

/// Uniform noise from -size to size. Negative entries become zero.
inline Matrix with_noise(Matrix x, double size, unsigned seed) {
  std::ranges::transform(x.values(), random_matrix(x.rows(), x.columns(), seed + 2000, -1).values(), x.data(),
                         [&](double value, double draw) { return std::max(0.0, value + size * draw); });
  return x;
}

/// At most 256 even levels that are not whole numbers, as pixels over 255 are.
inline Matrix in_levels(const Matrix& x) {
  return mapped(x, [](double value) { return std::min(255.0, std::floor(70 * value)) / 70; });
}

inline Matrix on_a_baseline(const Matrix& x, double level) {
  return mapped(x, [&](double value) { return level + value; });
}

/// Rank-one blocks along the diagonal, one at each scale.
inline Matrix blocks(const Vector& scales, Shape block) {
  Matrix x(block.rows * std::ssize(scales), block.columns * std::ssize(scales));
  for (unsigned k = 0; k < scales.size(); ++k) {
    const Matrix part = reference::product(random_matrix(block.rows, 1, k, 0.2F),
                                           random_matrix(1, block.columns, 99 + k, 0.2F));
    times(part, scales[k]).view().copy_to(&x(k * block.rows, k * block.columns), x.rows());
  }
  return x;
}

inline Matrix as_counts(const Matrix& means, unsigned seed) {
  std::mt19937 random(seed);
  return mapped(means,
                [&](double mean) { return mean > 0 ? std::poisson_distribution<int>(mean)(random) : 0; });
}

/// Each entry is missing with this chance.
inline Matrix with_missing(const Matrix& x, double share, unsigned seed) {
  std::mt19937 random(seed);
  return mapped(x, [&](double value) { return std::bernoulli_distribution(share)(random) ? NAN : value; });
}

}  // namespace snmf::test
