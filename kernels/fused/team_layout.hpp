// Where a team keeps one restart, and how X lies for the teams that share it.
#pragma once

#include "kernels/fused/job.hpp"

namespace snmf::kernels {

/// A matrix in bands of rows. Each band is column-major, so that a product reads it straight through.
template <class T>
struct Banded {
  T* data;
  int band_rows;
  int columns;

  /// The next column's entry lies `band_rows` further on.
  [[nodiscard]] SNMF_HOST_AND_DEVICE T& at(int row, int column = 0) const {
    const int within = row % band_rows;
    return data[(row - within) * columns + column * band_rows + within];
  }
};

/// What a layout must know of the team, in entries.
struct TeamShape {
  /// Threads.
  int members;
  /// Every vector is padded with zeros to a multiple of this, which a pack divides.
  int alignment;
  /// The rows of a product's tile, or 0 if X is best kept as one band.
  int band_rows;
};

/// G is summed in square tiles of this side.
inline constexpr int kTeamGramTile = 3;

/// The offsets of the arrays in a team's memory, after the factors.
struct TeamLayout {
  FactorLayout sizes;
  /// By side: the distance between vectors of that length, and the rows in a band of X.
  int strides[2]{};
  int bands[2]{};
  int product = 0;
  /// For `hoyer`. Otherwise `trial` has room for one vector.
  int trial = 0;
  int move = 0;
  /// For momentum: both factors before the iteration.
  int before = 0;
  /// For the parts of a sum that is cut into slices.
  int parts = 0;
  int gram = 0;
  /// By side and component.
  int thresholds = 0;
  int revivals = 0;
  /// The line search's step size, by side, and the state of momentum's rule.
  int steps = 0;
  int loss = 0;
  int streak = 0;
  int end = 0;

  TeamLayout(FactorLayout factors, Solver solver, bool has_momentum, TeamShape team) : sizes(factors) {
    // Vectors that lie a multiple of this apart would share a few sets of a CPU's cache.
    const int clashing = 8 * team.alignment;
    const auto padded = [&](int count) {
      return static_cast<int>(divide_up(count, team.alignment)) * team.alignment;
    };
    for (int side = kW; side <= kH; ++side) {
      const int length = padded(sizes.length(side));
      strides[side] = length + (length % clashing == 0 ? team.alignment : 0);
      bands[side] = team.band_rows == 0 ? length : smaller(length, team.band_rows);
    }
    const int widest = sizes.rank * larger(strides[kW], strides[kH]);
    const int searching = solver == Solver::kHoyer ? widest : 0;
    const int part_entries = larger(sizes.rank * team.alignment, 2 * kTeamGramTile * kTeamGramTile);
    product = factor_entries();
    trial = product + widest;
    move = trial + larger(searching, widest / sizes.rank);
    before = move + searching;
    parts = before + (has_momentum ? factor_entries() : 0);
    gram = parts + (team.members > 1 ? team.members * part_entries : 0);
    thresholds = gram + sizes.rank * sizes.rank;
    revivals = thresholds + 2 * sizes.rank;
    steps = revivals + 2 * sizes.rank;
    loss = steps + 2;
    streak = loss + 1;
    end = padded(streak + 1);
  }

  [[nodiscard]] SNMF_HOST_AND_DEVICE int stride(int side) const {
    return side == kW ? strides[kW] : strides[kH];
  }
  [[nodiscard]] SNMF_HOST_AND_DEVICE int vector(int side, int k) const {
    return side == kW ? k * strides[kW] : sizes.rank * strides[kW] + k * strides[kH];
  }
  [[nodiscard]] SNMF_HOST_AND_DEVICE int factor_entries() const { return vector(kH, sizes.rank); }

  /// X is held twice: for W as it is, and for H transposed.
  [[nodiscard]] SNMF_HOST_AND_DEVICE Index matrix_entries() const {
    return Index{matrix_entries(kW)} + matrix_entries(kH);
  }
  template <class T>
  [[nodiscard]] SNMF_HOST_AND_DEVICE Banded<T> matrix(T* x, int side) const {
    if (side == kW) return {x, bands[kW], sizes.columns};
    return {x + matrix_entries(kW), bands[kH], sizes.rows};
  }

 private:
  [[nodiscard]] SNMF_HOST_AND_DEVICE int matrix_entries(int side) const {
    const int band = side == kW ? bands[kW] : bands[kH];
    return (sizes.length(side) + band - 1) / band * band * sizes.length(1 - side);
  }
};

}  // namespace snmf::kernels
