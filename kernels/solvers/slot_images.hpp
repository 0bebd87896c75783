// Copies a slot's whole state between a device and a SlotImage.
#pragma once

#include <array>

#include "kernels/math/updates.hpp"
#include "kernels/solvers/transfer.hpp"

namespace snmf::kernels {

/// By the Side that they update.
template <class T>
using HalfSteps = std::array<HalfStep<T>, 2>;

inline SlotState fresh_state(Index restart, Index rank) {
  const double step = safe_step(rank);
  return {
      .restart = restart, .step = {step, step}, .loss = kLossBeforeAnyStep, .streak = kStreakBeforeAnyStep};
}

/// Calls f(stack, matrix) for each stack that lasts from one iteration to the next, and its place in `image`.
template <class T, class Image, class F>
void for_each_lasting_stack(const HalfSteps<T>& steps, Image& image, F f) {
  for (const HalfStep<T>& step : steps) {
    f(step.a, image.factors[step.a.side]);
    if (step.remembers_previous) f(step.previous, image.previous[step.a.side]);
    if (!step.takes_steps() || image.steps_taken == 0) continue;
    f(step.following.follower, image.followers[step.b.side]);
    f(step.following.product, image.products[step.a.side]);
  }
}

template <class Ops, class T>
SlotImage download_slot(Ops& ops, const HalfSteps<T>& steps, Index slot, Index steps_taken) {
  SlotState state{};
  ops.download(&state, steps[kW].slot_states + slot, 1);
  SlotImage image{.restart = state.restart,
                  .solver_state = {state.step[kW], state.step[kH], state.loss, state.streak},
                  .lag_state = {static_cast<double>(state.exact_iterations)},
                  .steps_taken = steps_taken};
  for_each_lasting_stack(steps, image, [&](const Stack<T>& stack, Matrix& matrix) {
    matrix = Matrix(stack.length, stack.width);
    download_columns(ops, stack.from_slot(slot), matrix);
  });
  std::vector<VectorState> vectors(steps[kW].rank);
  for (const HalfStep<T>& step : steps) {
    ops.download(vectors.data(), step.a.states + slot * step.rank, step.rank);
    for (const VectorState& vector : vectors) {
      image.solver_state.insert(image.solver_state.end(),
                                {vector.threshold, static_cast<double>(vector.revivals), vector.steps});
      image.lag_state.insert(image.lag_state.end(), {vector.gain, vector.level});
    }
  }
  return image;
}

/// What the image lacks begins as it does at a start.
template <class Ops, class T>
void upload_slot(Ops& ops, const HalfSteps<T>& steps, Index slot, const SlotImage& image) {
  const Index rank = steps[kW].rank;
  SlotState state = fresh_state(image.restart, rank);
  std::vector<VectorState> vectors(2 * rank);
  if (auto next = image.solver_state.begin(); !image.solver_state.empty()) {
    for (double* field : {&state.step[kW], &state.step[kH], &state.loss, &state.streak}) *field = *next++;
    for (VectorState& vector : vectors) {
      vector.threshold = *next++;
      vector.revivals = static_cast<std::uint64_t>(*next++);
      vector.steps = *next++;
    }
  }
  if (auto next = image.lag_state.begin(); !image.lag_state.empty()) {
    state.exact_iterations = static_cast<int>(*next++);
    for (VectorState& vector : vectors) {
      vector.gain = static_cast<float>(*next++);
      vector.level = static_cast<float>(*next++);
    }
  }
  ops.upload(steps[kW].slot_states + slot, &state, 1);
  for (const HalfStep<T>& step : steps)
    ops.upload(step.a.states + slot * rank, vectors.data() + step.a.side * rank, rank);
  for_each_lasting_stack(steps, image, [&](const Stack<T>& stack, const Matrix& matrix) {
    if (matrix.columns() > 0) upload_columns(ops, matrix.view(), stack.from_slot(slot));
  });
}

}  // namespace snmf::kernels
