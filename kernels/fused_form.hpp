// Who runs one restart on the fused path. The forms round differently, so the choice depends on the problem
// and the kind of device, and never on the card, the threads or the batch.
#pragma once

#include <algorithm>
#include <array>

#include "kernels/backend.hpp"

namespace snmf::kernels {

enum class FusedForm {
  /// One lane of a CPU's SIMD register.
  kLane,
  /// One CPU thread, with the lanes as its team.
  kThread,
  /// The registers of one GPU thread, or of a few.
  kRegisters,
  kWarp,
  kBlock
};

/// Lanes and registers have code of their own for each rank up to this.
inline constexpr int kMostLaneRank = 8;
inline constexpr int kLeastRegisterRank = 2;

/// Room for a matrix, by its shorter and its longer side.
struct RegisterTile {
  int shorter;
  int longer;
};
inline constexpr std::array<RegisterTile, 4> kRegisterTiles{{{4, 10}, {8, 32}, {10, 56}, {12, 96}}};

/// The number of the first tile that holds this shape, or the count of tiles if none does.
inline int register_tile_for(Shape shape) {
  const auto holds = [&](RegisterTile tile) {
    return std::min(shape.rows, shape.columns) <= tile.shorter &&
           std::max(shape.rows, shape.columns) <= tile.longer;
  };
  return static_cast<int>(std::ranges::find_if(kRegisterTiles, holds) - kRegisterTiles.begin());
}

/// A block's barriers repay only a vector that is several warps long.
inline FusedForm team_form_on_card(Shape shape) {
  constexpr Index kMostWarpLength = 128;
  return std::max(shape.rows, shape.columns) <= kMostWarpLength ? FusedForm::kWarp : FusedForm::kBlock;
}

inline FusedForm fused_form(const Problem& problem, Device device) {
  // Past this, a SIMD pack of matrices falls out of cache, and vectors are long enough to fill the lanes.
  constexpr double kMostLaneCells = 8192;
  const bool has_low_rank = problem.rank <= kMostLaneRank;
  if (device == Device::kCpu)
    return has_low_rank && problem.shape.cells() <= kMostLaneCells ? FusedForm::kLane : FusedForm::kThread;
  const bool fits_registers = has_low_rank && problem.rank >= kLeastRegisterRank &&
                              problem.precision == Precision::kFloat32 &&
                              problem.solver == Solver::kCoordinate && problem.scale == Scale::kFree &&
                              register_tile_for(problem.shape) < std::ssize(kRegisterTiles);
  return fits_registers ? FusedForm::kRegisters : team_form_on_card(problem.shape);
}

}  // namespace snmf::kernels
