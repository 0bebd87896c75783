// A symmetric rank x rank block for each line of a factor.
//
// The blocks are held as one matrix, with a row for each line and a column for each pair of components. Loops
// then run along the lines, which are many, and a sum over the lines is a matrix product.
#pragma once

#include <span>

#include "snmf/matrix.hpp"

namespace snmf {

inline Index pair_count(Index rank) { return rank * (rank + 1) / 2; }
inline Index pair_of(Index k, Index l) { return k >= l ? pair_count(k) + l : pair_count(l) + k; }

/// Calls f(k, l, pair) for each l <= k.
template <class F>
void for_each_pair(Index rank, F f) {
  for (Index k = 0; k < rank; ++k) {
    for (Index l = 0; l <= k; ++l) f(k, l, pair_of(k, l));
  }
}

/// No call of f(line) may depend on another.
template <class F>
void for_each_line(Index lines, F f) {
#pragma omp simd
  for (Index line = 0; line < lines; ++line) f(line);
}

/// Each line times its own transpose.
Matrix outer_blocks(const Matrix& factor);

/// Multiplies each block on both sides by the diagonal matrix of its line's `units`.
void scale_blocks(Matrix& blocks, const Matrix& units);

/// Returns how many negative eigenvalues the blocks have in all. A singular one's inverse is not finite.
Index invert_blocks(Matrix& blocks, Index rank);

/// Adds to each line of `sums` its block's column k, times its weight.
void add_block_columns(const Matrix& blocks, Index k, std::span<const double> weights, Matrix& sums);

/// Each line of `vectors` times its block.
Matrix times_blocks(const Matrix& blocks, const Matrix& vectors);

}  // namespace snmf
