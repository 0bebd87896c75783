// Products by steps. A factor changes little between iterations, so only its change goes through X, in bytes.
//
// Each vector b of B has a follower f, and P = X f is kept from one iteration to the next:
//   d = b - f, rounded to a few bits;   f += d;   P += X d.
// A is then fitted exactly to the followers, which trail B by a small part of its last step. What the
// rounding leaves out is part of the next step, so it does not add up. X is rounded too, unless it has only
// 256 evenly spaced values, and float32 sums drift. Both errors grow only with the change since P was last
// made afresh. A, B, G and P are defined by HalfStep in batch.hpp.
#pragma once

#include "kernels/math/steps.hpp"
#include "kernels/solvers/components.hpp"

namespace snmf::kernels {

/// Whether a refresh is due: the followers are set to B, and P is made afresh in float32. The factors change
/// most at first, so it comes after 0, 1, 4, 16 and 64 iterations, and then after every 128.
constexpr bool refreshes_after(Index iterations) {
  return iterations % 128 == 0 || iterations == 1 || iterations == 4 || iterations == 16 || iterations == 64;
}

template <class T>
struct CatchUp {
  static constexpr bool kStages = false;
  static constexpr bool kInPacks = true;
  HalfStep<T> step;
  Stack<T> own_follower;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    copy_vector(team, step.a.vector(vector), own_follower.vector(vector), step.a.length);
    copy_vector(team, step.b.vector(vector), step.following.follower.vector(vector), step.b.length);
  }
};

/// Readies B for A's update: keeps its scale in range and, with products by steps, moves its follower.
template <class T>
struct ReadyPartner {
  static constexpr bool kStages = false;
  static constexpr bool kInPacks = true;
  HalfStep<T> step;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    if constexpr (sizeof(T) == sizeof(float)) {
      if (step.takes_steps()) return take_step(team, vector);
    }
    normalize_component(team, step, vector, kNormSlack);
  }

 private:
  /// The largest entry of b, and its largest distance from the follower. An undone iteration may have
  /// left NaN there, which counts as infinitely far.
  template <class Team>
  SNMF_MATH Several<float, 2> extremes(const Team& team, const float* b, const float* follower) const {
    Several<typename Team::template Pack<float>, 2> part{};
    team.template each<float>(step.b.length, [&](auto at) {
      const auto entry = at.load(b);
      const auto change = entry - at.load(follower);
      const auto distance = smaller(larger(change, -change), decltype(entry){} + HUGE_VALF);
      part = {{larger(entry, part.values[0]), larger(distance, part.values[1])}};
    });
    return team.combine(part, Larger{});
  }

  template <class Team>
  SNMF_MATH void take_step(const Team& team, Index vector) const {
    constexpr float kLeastChange = 1e-30F;
    const Following<T>& following = step.following;
    const float* const b = step.b.vector(vector);
    float* const follower = following.follower.vector(vector);
    Several<float, 2> sizes = extremes(team, b, follower);
    // The largest entry shows as well as the norm that a scale is in range, and saves a pass.
    if (step.scale != Scale::kFree || !(sizes.values[0] < kNormSlack && sizes.values[0] * kNormSlack > 1)) {
      normalize_component(team, step, vector, kNormSlack);
      sizes = extremes(team, b, follower);
    }
    // A vector that was scaled down or redrawn is nearer to zero than to its follower.
    const bool is_from_zero = sizes.values[1] > sizes.values[0];
    const float change = smaller(sizes.values[0], sizes.values[1]);
    const float unit = change / following.levels;
    const float per_unit = change > kLeastChange ? 1 / unit : 0;
    std::int8_t* const numbers = following.numbers.vector(vector);
    Several<typename Team::template Pack<float>, 1> sum{};
    team.template each<float>(step.b.length, [&](auto at) {
      const auto before = is_from_zero ? decltype(at.load(b)){} : at.load(follower);
      const auto number = nearest_whole((at.load(b) - before) * per_unit);
      at.store(numbers, number);
      at.store(follower, before + number * unit);
      sum.values[0] += number;
    });
    const StepScale scale{unit, team.combine(sum, Add{}).values[0], is_from_zero};
    if (team.leader()) following.scales[vector] = scale;
  }
};

/// P += X d, from the products of their bytes.
template <class T>
struct AddStep {
  static constexpr bool kStages = false;
  static constexpr bool kInPacks = true;
  HalfStep<T> step;
  /// What the device took from every byte of X.
  std::int32_t byte_offset;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    const Following<T>& following = step.following;
    const StepScale scale = following.scales[vector];
    // A breakdown leaves NaN in the sum, which has no whole number.
    const std::int32_t offset = is_finite(scale.sum) ? byte_offset * static_cast<std::int32_t>(scale.sum) : 0;
    const std::int32_t* const sums = following.byte_products.vector(vector);
    T* const product = following.product.vector(vector);
    const T* const lowest = following.lowest;
    const T* const units = following.units;
    team.template each<T>(step.a.length, [&](auto at) {
      const auto before = scale.is_from_zero ? decltype(at.load(product)){} : at.load(product);
      at.store(product, before + product_with_step(at.load_whole(sums, offset), at.load(lowest),
                                                   at.load(units), scale));
    });
  }
};

/// The step with what A is fitted to in B's place: its followers, if it has any.
template <class T>
HalfStep<T> as_fitted(HalfStep<T> step) {
  if (step.takes_steps()) step.b.data = step.following.follower.data;
  return step;
}

/// The same with the followers' own P, which has no penalty.
template <class T>
HalfStep<T> against_followers(HalfStep<T> step) {
  step = as_fitted(step);
  step.product = step.following.product;
  return step;
}

/// Computes G and P after ReadyPartner.
template <class Ops, class T>
void products_of_partner(Ops& ops, const HalfStep<T>& step) {
  if constexpr (sizeof(T) == sizeof(float)) {
    if (step.takes_steps()) {
      ops.gram(against_followers(step));
      ops.byte_product(step);
      ops.for_each_vector(step.vectors(), step.a.length, AddStep<T>{step, Ops::kByteOffset});
      return add_penalty(ops, step, step.following.product);
    }
  }
  plain_products(ops, step);
}

}  // namespace snmf::kernels
