// What a team does with a TeamSolver: a whole restart, or a polish.
#pragma once

#include "kernels/fused/team_solver.hpp"
#include "kernels/polish.hpp"

namespace snmf::kernels {

/// Runs one slot of the job. `memory` is laid out with odd strides.
template <class Team, class T>
SNMF_MATH void solve_as_team(const Team& team, const FusedJob<T>& job, Index slot, T* memory) {
  const Index matrix = slot / job.restarts;
  const Index restart = job.first_restart + slot % job.restarts;
  const DrawKey key{job.seed, static_cast<std::uint64_t>(job.first_instance + matrix),
                    static_cast<std::uint64_t>(restart), 0, 0};
  TeamSolver<Team, T> solver(
      team, team_layout_of(job), memory,
      {job.solver, job.w_l1, job.h_l1, job.matrices + matrix * job.layout.cells(), key, job.extrapolated});
  const bool is_given = slot < job.given;
  if (is_given) solver.load(job.factors_of(slot));
  solver.start(!is_given);

  Convergence convergence;
  Index iterations = 0;
  for (bool has_ended = false; !has_ended;) {
    const Index check = job.stop.next_check(iterations);
    has_ended = convergence.ends(check, solver.iterate(check - iterations), job.stop);
    iterations = check;
  }

  solver.store(job.factors_of(slot));
  job.finish(slot, restart, iterations, convergence, team.leader(),
             [&](int side, int k) { return solver.norm(side, k); });
}

template <class T>
struct PolishJob {
  TeamLayout layout;
  PolishLimits limits;
  /// By component, or null for a free factor.
  const double* w_l1;
  const double* h_l1;
  std::uint64_t seed;
  Index instance;
  const double* x;
  /// The start and then the result, as FactorLayout has them.
  T* factors;
  /// Room for `polish_scratch_entries`.
  T* scratch;
  PolishOutcome* outcome;
};

template <class Team, class T>
SNMF_MATH void polish_as_team(const Team& team, const PolishJob<T>& job, T* memory) {
  TeamSolver<Team, T> solver(team, job.layout, memory,
                             {Solver::kCoordinate,
                              job.w_l1,
                              job.h_l1,
                              job.x,
                              {job.seed, static_cast<std::uint64_t>(job.instance), 0, 0, 0}});
  solver.load(job.factors);
  const PolishOutcome outcome = polish(team, solver, job.scratch, job.limits);
  solver.store(job.factors);
  if (team.leader()) *job.outcome = outcome;
}

/// One polish as a task for `for_each_vector`.
template <class T>
struct PolishInMemory {
  PolishJob<T> job;
  T* memory;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index /*index*/) const {
    polish_as_team(team, job, memory);
  }
};

}  // namespace snmf::kernels
