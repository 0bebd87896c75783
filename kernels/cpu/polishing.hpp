// See polish_small.
#pragma once

#include "kernels/cpu/cpu_device.hpp"
#include "kernels/fused/packing.hpp"

namespace snmf::kernels::cpu {

template <class Level>
PolishedFactors polish_on(const Problem& problem, const ScaledData& data, const Factors& start,
                          PolishLimits limits) {
  const CpuDevice<Level> device(1);
  const FactorLayout sizes = layout_of(problem);
  const TeamLayout layout(sizes, Solver::kCoordinate, false, device.template team_shape<double>(sizes));
  const auto x = device.template allocate<double>(layout.matrix_entries());
  const auto memory = device.template allocate<double>(layout.end);
  const auto scratch = device.template allocate<double>(polish_scratch_entries(layout.factor_entries()));
  MatrixSums sums = lay_out_matrix(Matrix(data.x.dense(), data.exponent).data(), layout, x.get());
  const auto unit_l1 = [&](Side side) {
    return problem.unit_l1[side].empty() ? nullptr : problem.unit_l1[side].data();
  };
  std::vector<double> factors;
  append_packed(start, factors);
  const PreparedJob<double> job{{.layout = sizes,
                                 .lane = {sizes, Solver::kCoordinate, false},
                                 .w_l1 = unit_l1(kW),
                                 .h_l1 = unit_l1(kH),
                                 .seed = problem.seed,
                                 .first_instance = problem.instance,
                                 .factors = factors.data()},
                                layout,
                                x.get(),
                                &sums};
  PolishOutcome outcome;
  device.for_each_vector(1, layout.end,
                         PolishAsTeam<double>{&job, limits, memory.get(), scratch.get(), &outcome});
  return {unpacked(factors.data(), sizes), outcome};
}

}  // namespace snmf::kernels::cpu
