// A wave of one slot, whose steps the blocks path takes itself. It has the wave's own half-steps, but W's is
// cut in two: each block forms the sums (sample_block.hpp), and the rule is applied to their total
// (basis.hpp).
#pragma once

#include "kernels/solvers/held_matrix.hpp"
#include "kernels/solvers/wave.hpp"

namespace snmf::kernels {

template <class DenseOps>
class LoneSlot {
 protected:
  using T = typename DenseOps::Number;
  using OwnHeld = HeldOn<decltype(std::declval<DenseOps>().another()), T>;

  template <class... DeviceArguments>
  LoneSlot(const Problem& problem, const ScaledData& data, DeviceArguments&... device)
      : wave_(problem, data, 1, device...),
        is_least_squares_(is_least_squares(problem.loss)),
        w_step_(wave_.only_slot(kW)),
        h_step_(wave_.only_slot(kH)) {}

  auto& ops() { return wave_.ops(); }

  double total_score(Index first = 0) {
    const std::vector<double> scores = downloaded(ops(), h_step_.scores, h_step_.rank);
    return std::accumulate(scores.begin() + first, scores.end(), 0.0);
  }

  /// Only the factor lasts from pass to pass, so a slot that is opened again gives the same bits.
  void reset_state(const HalfStep<T>& step, Index steps) {
    const std::vector states(step.rank, VectorState{.steps = static_cast<double>(steps)});
    const SlotState slot = fresh_state(0, step.rank);
    ops().upload(step.a.states, states.data(), step.rank);
    ops().upload(step.slot_states, &slot, 1);
  }

  void fill(const Stack<T>& stack, double value) {
    upload_columns(ops(), MatrixView(&value, {stack.length, stack.width}, 0, 0), stack);
  }

  /// A's, as in BlockSums::code_penalties.
  Matrix penalties_of(HalfStep<T> step) {
    const Penalty penalty = step.a.penalty;
    Matrix terms(penalty.is_set() ? step.rank : 0, 2);
    step.b.penalty = {};
    for (Index term = 0; penalty.is_set() && term < 2; ++term) {
      step.a.penalty = term == 0 ? Penalty{penalty.l1, 0} : Penalty{0, penalty.l2};
      ops().for_each_vector(step.rank, larger(step.a.length, step.b.length), ScorePenalty<T>{step});
      ops().download(terms.column(term), step.scores, step.rank);
    }
    return terms;
  }

  /// A multiplicative update that a constraint ties may be undone. It is then tried again, with a shorter
  /// step.
  template <class FormSums>
  void descend(const HalfStep<T>& step, FormSums form_sums) {
    constexpr int kMostTrials = 8;
    for (int trial = 0; trial < kMostTrials; ++trial) {
      multiplicative_step(ops(), step, form_sums);
      if (!step.ties_entries() || !(total_score(step.a.side == kW ? step.fixed_w : 0) > 0)) break;
    }
  }

  /// Gives a positive A its sparseness or its norms back, with no new zeros, by such an update at a gradient
  /// of 0.
  void restore_constraints(const HalfStep<T>& step) {
    fill(step.product, 1);
    fill(step.rise, 1);
    ops().for_each_vector(step.rank, step.a.length, ConstrainedUpdate<T>{step});
  }

  Wave<DenseOps> wave_;
  bool is_least_squares_;
  HalfStep<T> w_step_;
  HalfStep<T> h_step_;
};

}  // namespace snmf::kernels
