// Views of a wave's state in device memory. They own nothing, and are passed to kernels by value.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/math/momentum.hpp"
#include "kernels/math/steps.hpp"

namespace snmf::kernels {

/// An odd number of 64-byte lines: whole SIMD packs, and no two neighbouring vectors in one cache set.
template <class T>
constexpr Index padded_stride(Index length) {
  constexpr Index kLine = 64 / sizeof(T);
  return (divide_up(length, kLine) | 1) * kLine;
}

/// A step's numbers are padded with zeros to whole tiles of any device, and to an odd number of cache lines.
constexpr Index step_stride(Index length) {
  constexpr Index kDeepestTile = 256;
  return divide_up(length, kDeepestTile) * kDeepestTile + 64;
}

/// A column-major matrix of `width` columns for each slot, side by side, so that together they are one
/// matrix too. The padding between `length` and `stride` is zero in the factors
/// on a CPU, whose Gram matrices read it.
template <class T>
struct Stack {
  T* data = nullptr;
  Index length = 0;
  Index stride = 0;
  Index width = 0;
  /// From one slot to the next.
  Index slot_stride = 0;

  [[nodiscard]] SNMF_HOST_AND_DEVICE T* column(Index slot, Index k) const {
    return data + slot * slot_stride + k * stride;
  }
  /// Columns counted across slots.
  [[nodiscard]] SNMF_HOST_AND_DEVICE T* vector(Index index) const { return data + index * stride; }
  [[nodiscard]] Stack from_slot(Index slot) const {
    return {data == nullptr ? nullptr : column(slot, 0), length, stride, width, slot_stride};
  }
};

/// What one vector of a factor remembers between iterations.
struct VectorState {
  /// The projection's last threshold.
  double threshold = -kInfinity;
  std::uint64_t revivals = 0;
  /// The number of updates so far, which sets the extrapolation weight.
  double steps = 0;
  /// For the lagged sweep: the last projection made each entry max(0, gain * entry + level).
  float gain = 1;
  float level = 0;
};

template <class T>
struct Factor : Stack<T> {
  Side side = kW;
  /// Each component's target 1-norm at unit 2-norm, or null for a free factor.
  const double* unit_l1 = nullptr;
  VectorState* states = nullptr;
  Penalty penalty = {};
  /// See ModelTerms::sample_scales.
  const T* l1_scales = nullptr;

  [[nodiscard]] SNMF_HOST_AND_DEVICE bool is_constrained() const { return unit_l1 != nullptr; }
};

struct SlotState {
  Index restart;
  /// For each Side: the step of `hoyer`, or of a constrained multiplicative update. Then how `hoyer`'s last
  /// trial went.
  double step[2];
  bool searching = false;
  bool accepted = false;
  /// For momentum: the loss up to a constant, and a count of recent decreases that sets the weight.
  double loss;
  double streak;
  /// Whether the last iteration must be undone.
  bool is_rejected = false;
  /// How many of the coming iterations may not take lagged sweeps.
  int exact_iterations = kExactAtFirst;

  [[nodiscard]] SNMF_HOST_AND_DEVICE bool sweeps_exactly() const { return exact_iterations > 0; }
};

/// The state of products by steps for one HalfStep. See steps.hpp.
template <class T>
struct Following {
  /// Of B, and X times that.
  Stack<T> follower;
  Stack<T> product;
  /// Each vector's last step, as whole numbers within plus or minus `levels`.
  Stack<std::int8_t> numbers;
  StepScale* scales = nullptr;
  float levels = 0;
  /// X's bytes times those numbers.
  Stack<std::int32_t> byte_products;
  /// The ByteGrid of A's lines.
  const T* lowest = nullptr;
  const T* units = nullptr;

  [[nodiscard]] Following from_slot(Index slot) const {
    if (scales == nullptr) return *this;
    return {follower.from_slot(slot),
            product.from_slot(slot),
            numbers.from_slot(slot),
            scales + slot * follower.width,
            levels,
            byte_products.from_slot(slot),
            lowest,
            units};
  }
};

/// Everything needed to update one factor, A, while the other, B, is fixed. X is about A B', or B A'.
template <class T>
struct HalfStep {
  Index first_slot = 0;
  Index slots = 0;
  Index rank = 0;
  std::uint64_t seed = 0;
  std::uint64_t instance = 0;
  SlotState* slot_states = nullptr;
  Factor<T> a;
  Factor<T> b;
  /// G = B'B.
  Stack<T> gram;
  /// P = X B, or X'B. Under KL, X / WH takes the place of X.
  Stack<T> product;
  /// Columns of A G.
  Stack<T> work;
  /// For `hoyer`: a trial A, and its difference from A. For a constrained multiplicative update, `trial` is
  /// the A that it starts from.
  Stack<T> trial;
  Stack<T> move;
  /// Where an update may be undone: A as it was before its last one.
  Stack<T> previous;
  /// Whether the next iteration reads that.
  bool remembers_previous = false;
  /// For the lagged sweep: A's columns before their projection.
  Stack<T> targets;
  Following<T> following;
  /// The missing entries' part of a multiplicative update's denominator, or P with those entries filled.
  Stack<T> missing_sums;
  /// For a multiplicative update: the positive part of the gradient, whose negative part is P.
  Stack<T> rise;
  /// One number for each component.
  double* scores = nullptr;
  // As in Problem.
  Loss loss = Loss::kFrobenius;
  Scale scale = Scale::kFree;
  Index fixed_w = 0;
  /// See FitScale.
  double update_power = 1;
  double degree = 2;
  /// A multiplicative update keeps A's entries above this, since they could never leave zero.
  double least_entry = 0;

  /// Whether A's vector k is never updated.
  [[nodiscard]] SNMF_HOST_AND_DEVICE bool keeps_vector(Index k) const { return a.side == kW && k < fixed_w; }
  /// A fixed column of W leaves its row of H to carry the component's size.
  [[nodiscard]] SNMF_HOST_AND_DEVICE bool holds_norm(const Factor<T>& factor, Index k) const {
    return holds_unit_norms(scale, factor.side) && k >= fixed_w;
  }
  [[nodiscard]] SNMF_HOST_AND_DEVICE bool ties_entries() const {
    return kernels::ties_entries(a.is_constrained(), scale, a.side, fixed_w == rank);
  }
  /// Whether the coordinate solver takes A a vector at a time, in place of a row at a time.
  [[nodiscard]] bool goes_by_vectors() const { return ties_entries() || keeps_vector(0); }

  [[nodiscard]] bool lags() const { return targets.data != nullptr; }
  [[nodiscard]] SNMF_HOST_AND_DEVICE bool takes_steps() const { return following.scales != nullptr; }

  [[nodiscard]] Index vectors() const { return slots * rank; }

  /// This step restricted to a panel of X whose rows are A's. Only A, B, P and `rise` are offset.
  [[nodiscard]] HalfStep within(const Panel& panel) const {
    HalfStep result = *this;
    result.a.data += panel.row;
    result.product.data += panel.row;
    if (rise.data != nullptr) result.rise.data += panel.row;
    result.a.length = result.product.length = panel.shape.rows;
    result.b.data += panel.column;
    result.b.length = panel.shape.columns;
    return result;
  }

  [[nodiscard]] HalfStep part(Index first, Index count) const {
    HalfStep result = *this;
    result.first_slot += first;
    result.slots = count;
    result.slot_states += first;
    result.scores += first * rank;
    result.a.states += first * rank;
    result.b.states += first * rank;
    result.following = following.from_slot(first);
    for (Stack<T>* stack : std::initializer_list<Stack<T>*>{
             &result.a, &result.b, &result.gram, &result.product, &result.work, &result.trial, &result.move,
             &result.previous, &result.targets, &result.missing_sums, &result.rise}) {
      *stack = stack->from_slot(first);
    }
    return result;
  }
};

}  // namespace snmf::kernels
