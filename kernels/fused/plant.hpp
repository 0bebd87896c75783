// Generates a study's random matrices on the device that will solve them, with a thread for each.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/math/components.hpp"
#include "kernels/math/solo_team.hpp"

namespace snmf::kernels {

struct PlantInstance {
  Shape shape;
  Index rank;
  Generator generator;
  double w_l1;
  double h_l1;
  double noise;
  std::uint64_t seed;
  Index first_instance;
  double* matrices;
  /// For each instance W's vectors, then H's.
  double* factors;

  SNMF_MATH void operator()(Index index) const {
    const Index cells = shape.rows * shape.columns;
    double* const x = matrices + index * cells;
    double* const w = factors + index * rank * (shape.rows + shape.columns);
    double* const h = w + rank * shape.rows;
    const auto instance = static_cast<std::uint64_t>(first_instance + index);
    for (int side = kW; side <= kH; ++side) {
      const Index length = side == kW ? shape.rows : shape.columns;
      for (Index k = 0; k < rank; ++k)
        plant_vector(instance, side, k, (side == kW ? w : h) + k * length, length);
    }

    for (Index t = 0; t < shape.columns; ++t) {
      for (Index k = 0; k < rank; ++k) {
        for (Index i = 0; i < shape.rows; ++i)
          x[i + t * shape.rows] += w[i + k * shape.rows] * h[t + k * shape.columns];
      }
    }
    if (noise > 0) add_noise(instance, x, cells);
    const double unit = ldexp(1.0, -ilogb(moments_above(SoloTeam{}, x, cells, 0, Frame{}).highest));
    scale_vector(SoloTeam{}, x, cells, unit);
    scale_vector(SoloTeam{}, h, rank * shape.columns, unit);
  }

 private:
  SNMF_MATH void plant_vector(std::uint64_t instance, int side, Index k, double* vector, Index length) const {
    const bool is_separable = generator == Generator::kSeparable ||
                              generator == (side == kW ? Generator::kSeparableW : Generator::kSeparableH);
    const Index drawn_as = generator == Generator::kDegenerate && side == kH ? 0 : k;
    // In a separable vector, only entry k of the first `rank` is non-zero. It is set to the maximum, so that
    // the projection keeps it.
    double* const drawn = vector + (is_separable ? rank - 1 : 0);
    const Index count = length - (drawn - vector);
    draw_uniform(SoloTeam{}, {seed, instance, kPlanting, static_cast<std::uint64_t>(2 * drawn_as + side), 0},
                 drawn, count);
    if (is_separable) drawn[0] = 1;
    const double unit_l1 = side == kW ? w_l1 : h_l1;
    if (unit_l1 > 0) project_onto_cone(SoloTeam{}, drawn, count, unit_l1, -kInfinity);
    if (is_separable && k != rank - 1) vector[k] = drawn[0], drawn[0] = 0;
  }

  /// Adds Gaussian noise and clips at zero. One entry is kept positive if all would be zero.
  SNMF_MATH void add_noise(std::uint64_t instance, double* x, Index cells) const {
    const double deviation = noise * norm_of(SoloTeam{}, x, cells) / sqrt(static_cast<double>(cells));
    bool is_all_zero = true;
    for (Index i = 0; i < cells; ++i) {
      x[i] = positive_part(x[i] + deviation * Draws({seed, instance, kNoise, 0, 0}, i).normal());
      is_all_zero = is_all_zero && x[i] == 0;
    }
    if (is_all_zero) x[0] = deviation;
  }
};

}  // namespace snmf::kernels
