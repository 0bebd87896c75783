// Section 4 of Theis, Stadlthanner and Tanaka 2005, with a thread for each draw.
//
// W, W' and H are uniform on (0, 1), and a draw is accepted if H' = inv(W') W H >= 0. Then
//   delta = max_j |z_j - mean(z)| over the sparsenesses z of all rows of H and H'
//   rho = the mean over pairs of rows of H of (1 - their cosine)^2.
#pragma once

#include <vector>

#include "kernels/backend.hpp"
#include "kernels/math/random.hpp"
#include "kernels/math/tile.hpp"
#include "kernels/measure.hpp"

namespace snmf::kernels {

struct IsRejected {
  SNMF_HOST_AND_DEVICE bool operator()(const AcceptedDraw& draw) const { return draw.draw < 0; }
};

struct SimulateDraw {
  Simulation simulation;
  Index first_draw;
  AcceptedDraw* draws;

  SNMF_MATH void operator()(Index index) const {
    with_constant<Simulation::kMostRank>(
        simulation.rank, [&](auto rank) { draws[index] = measure(rank, first_draw + index); });
  }

 private:
  /// Vector 0 holds W' and W side by side, row by row, and vector 1 + t column t of H.
  [[nodiscard]] SNMF_MATH DrawKey key(Index draw, Index vector) const {
    return {simulation.seed, static_cast<std::uint64_t>(draw), kSimulating,
            static_cast<std::uint64_t>(vector), 0};
  }

  /// Turns [W' W] into [I inv(W') W], by Gauss-Jordan elimination with row pivoting.
  template <int Rank>
  SNMF_MATH static void eliminate(double (&rows)[Rank][2 * Rank]) {
    for (int k = 0; k < Rank; ++k) {
      for (int i = k + 1; i < Rank; ++i) {
        const bool swaps = fabs(rows[i][k]) > fabs(rows[k][k]);
        for (int j = k; j < 2 * Rank; ++j) {
          const double upper = rows[k][j];
          rows[k][j] = swaps ? rows[i][j] : upper;
          rows[i][j] = swaps ? upper : rows[i][j];
        }
      }
      const double inverse = 1 / rows[k][k];
      for (int j = k; j < 2 * Rank; ++j) rows[k][j] *= inverse;
      for (int i = 0; i < Rank; ++i) {
        const double multiple = i == k ? 0 : rows[i][k];
        for (int j = k; j < 2 * Rank; ++j) rows[i][j] -= multiple * rows[k][j];
      }
    }
  }

  template <int Rank>
  [[nodiscard]] SNMF_MATH AcceptedDraw measure(Constant<Rank> /*rank*/, Index draw) const {
    double rows[Rank][2 * Rank];
    for (int first = 0; first < 2 * Rank * Rank; first += Draws::kCount) {
      const Draws values(key(draw, 0), first / Draws::kCount);
      for (int entry = first; entry < smaller(first + Draws::kCount, 2 * Rank * Rank); ++entry) {
        rows[entry / (2 * Rank)][entry % (2 * Rank)] = values.uniform(entry - first);
      }
    }
    eliminate(rows);

    // The sums and sums of squares of the rows of H, then of the rows of H'.
    double sums[2 * Rank]{};
    double squares[2 * Rank]{};
    double gram[Rank][Rank]{};
    for (Index t = 0; t < simulation.samples; ++t) {
      const Draws column(key(draw, 1 + t), 0);
      for (int k = 0; k < Rank; ++k) {
        const double own = column.uniform(k);
        double mixed = 0;
        for (int j = 0; j < Rank; ++j) {
          mixed += rows[k][Rank + j] * column.uniform(j);
          gram[k][j] += own * column.uniform(j);
        }
        if (!(mixed >= 0)) return {-1, 0, 0};
        sums[k] += own, squares[k] += own * own;
        sums[Rank + k] += mixed, squares[Rank + k] += mixed * mixed;
      }
    }

    double lowest = kInfinity;
    double highest = -kInfinity;
    double mean = 0;
    for (int k = 0; k < 2 * Rank; ++k) {
      const double z = hoyer_measure(simulation.samples, sums[k], sqrt(squares[k]));
      lowest = smaller(z, lowest);
      highest = larger(z, highest);
      mean += z / (2 * Rank);
    }
    double rho = 0;
    for (int k = 0; k < Rank; ++k) {
      for (int j = 0; j < k; ++j) {
        const double difference = 1 - gram[k][j] / sqrt(squares[k] * squares[j]);
        rho += difference * difference;
      }
    }
    return {draw, larger(highest - mean, mean - lowest), 2 * rho / larger(1, Rank * (Rank - 1))};
  }
};

/// See Backend::simulate. `device.remove_if` compacts in order, and returns how many are left.
template <class Device>
std::vector<AcceptedDraw> simulate_on(const Device& device, const Simulation& simulation, Index first_draw,
                                      Index count) {
  constexpr Index kDrawCost = 10'000;
  const auto draws = device.template allocate<AcceptedDraw>(count);
  device.for_each_item(count, kDrawCost, SimulateDraw{simulation, first_draw, draws.get()});
  std::vector<AcceptedDraw> accepted(device.remove_if(draws.get(), count, IsRejected{}));
  if (!accepted.empty()) device.download(accepted.data(), draws.get(), std::ssize(accepted));
  return accepted;
}

}  // namespace snmf::kernels
