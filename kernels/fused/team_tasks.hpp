// What a team does with a TeamSolver: a restart, which it may pause, or a polish.
#pragma once

#include "kernels/fused/team_solver.hpp"
#include "kernels/polish.hpp"

namespace snmf::kernels {

/// A restart under way, apart from its factors. All zeros stand for none.
template <class T>
struct Seat {
  Piece<PreparedJob<T>> slot;
  Index until_check;
  RestartChecks checks;
};

/// Runs the seat's restart for at most `most_iterations`, and returns how many. If the restart ends, its
/// results are written and the seat is emptied. The team shares one seat, which only its leader writes.
template <class Team, class T>
SNMF_MATH Index advance_as_team(const Team& team, Seat<T>& seat, bool is_new, T* memory,
                                Index most_iterations) {
  const TeamSolver<Team, T> solver(team, seat.slot, memory);
  if (is_new) {
    if (team.leader()) seat.until_check = seat.checks.begin(*seat.slot.job, seat.slot.index);
    solver.load();
  }
  Index done = 0;
  do {
    const Index count = smaller(seat.until_check, most_iterations - done);
    const double squares = solver.advance(count);
    done += count;
    if (team.leader() && (seat.until_check -= count) == 0)
      seat.until_check = seat.checks.take(*seat.slot.job, seat.slot.index, squares);
    team.sync();
  } while (seat.until_check > 0 && done < most_iterations);
  if (seat.until_check > 0) return done;
  solver.store();
  if (team.leader()) seat.slot = {};
  team.sync();
  return done;
}

/// One whole restart, as a task for a CPU's thread.
template <class T>
struct SolveAsTeam {
  const PreparedJob<T>* job;
  T* memory;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index slot) const {
    Seat<T> seat{{job, slot}, 0, {}};
    advance_as_team(team, seat, true, memory, INT64_MAX);
  }
};

/// The polish of a slot's factors, as such a task.
template <class T>
struct PolishAsTeam {
  const PreparedJob<T>* job;
  PolishLimits limits;
  T* memory;
  /// Room for `polish_scratch_entries`.
  T* scratch;
  PolishOutcome* outcome;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index slot) const {
    struct WithRelativeError : TeamSolver<Team, T> {
      double data_squares;

      [[nodiscard]] SNMF_MATH double iterate(Index iterations) const {
        return sqrt(this->advance(iterations) / data_squares);
      }
    } solver{{team, {job, slot}, memory}, job->sums->squares};
    solver.load();
    *outcome = polish(team, solver, scratch, limits);
    solver.store();
  }
};

}  // namespace snmf::kernels
