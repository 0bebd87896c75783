// The missing entries' part in the loss. missing.hpp has the notation.
#pragma once

#include "kernels/solvers/missing.hpp"

namespace snmf::kernels {

/// One row's sum over the list of Corrections.
template <class T>
struct MeasureCorrections {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  Corrections<T> corrections;
  RowScratch<T> scratch;
  double* sums;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index index) const {
    double sum = 0;
    ListedRow<Team, T>(team, step, corrections.list, scratch, index)
        .template each_fit<T>([&](T value, Index /*column*/, T fit) {
          sum += fit * (corrections.excess * fit - 2 * corrections.of_value * value);
        });
    sum = team.sum(sum);
    if (team.leader()) sums[index] = sum;
  }
};

/// Corrects the scores of MeasureMomentumStep, which take the background to have weight 1. A team for each
/// slot.
template <class T>
struct CorrectScores {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  Stack<T> own_gram;
  double background;
  const double* row_sums;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index slot) const {
    const T* const own = own_gram.column(slot, 0);
    const T* const partners = step.gram.column(slot, 0);
    double part = 0;
    if (background != 1) {
      team.each_index(step.rank * step.rank, [&](Index i) { part += double{own[i]} * partners[i]; });
      team.each_index(step.rank, [&](Index k) { part -= double{own[k * (step.rank + 1)]} * ridge_of(step); });
      part *= background - 1;
    }
    team.each_index(step.a.length, [&](Index row) { part += row_sums[slot * step.a.length + row]; });
    const double correction = team.sum(part);
    if (team.leader()) step.scores[slot * step.rank] += correction;
  }
};

/// The loss of one row's fit against the typical values at its listed entries. They are the list's own
/// values, unless their effects are given.
template <class T>
struct MeasureDepartures {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  SparseRows<T> list;
  RowScratch<T> scratch;
  const T* own_effects;
  const T* partner_effects;
  double* sums;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index index) const {
    const double own_effect = own_effects != nullptr ? own_effects[index % step.a.length] : 0;
    double sum = 0;
    ListedRow<Team, T>(team, step, list, scratch, index)
        .template each_fit<double>([&](double value, Index column, double fit) {
          sum += entry_loss<double>(
              step.loss, own_effects != nullptr ? own_effect * partner_effects[column] : value, fit);
        });
    sum = team.sum(sum);
    if (team.leader()) sums[index] = sum;
  }
};

/// Scores each component with its part in the same over all entries, but for the typical values' own squares.
template <class T>
struct ScoreAllDepartures {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  const T* own_effects;
  const T* partner_effects;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    const double score = share_of_squares(team, step, vector) -
                         2 * dot_of(team, step.a.vector(vector), own_effects, step.a.length) *
                             dot_of(team, step.b.vector(vector), partner_effects, step.b.length);
    if (team.leader()) step.scores[vector] = score;
  }
};

}  // namespace snmf::kernels
