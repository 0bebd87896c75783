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

/// Whether the next iteration sets the followers to B, and makes P afresh in float32. Those are the first and
/// every 32nd, so that the later checks (see stopping.hpp) see the factors with no trail and no drift.
constexpr bool refreshes_after(Index iterations) { return iterations == 0 || (iterations + 1) % 32 == 0; }

/// Readies B for A's update: keeps its scale in range and, with products by steps, moves its follower.
template <class T>
struct ReadyPartner {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  bool refreshes;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    if constexpr (sizeof(T) == sizeof(float)) {
      if (step.takes_steps() && !refreshes) return take_step(team, vector);
    }
    normalize_component(team, step, vector, kNormSlack);
    if (step.takes_steps())
      copy_vector(team, step.b.vector(vector), step.following.follower.vector(vector), step.b.length);
  }

 private:
  /// The largest entry of b, and its largest distance from the follower.
  template <class Team>
  SNMF_MATH Several<float, 2> extremes(const Team& team, const float* b, const float* follower) const {
    Several<typename Team::template Pack<float>, 2> part{};
    team.template each<float>(step.b.length, [&](auto at) {
      const auto entry = at.load(b);
      const auto change = entry - at.load(follower);
      part = {{larger(entry, part.values[0]), larger(larger(change, -change), part.values[1])}};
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
    const float kept = is_from_zero ? 0 : 1;
    std::int8_t* const numbers = following.numbers.vector(vector);
    Several<typename Team::template Pack<float>, 1> sum{};
    team.template each<float>(step.b.length, [&](auto at) {
      const auto before = at.load(follower) * kept;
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
  HalfStep<T> step;
  /// What the device took from every byte of X.
  std::int32_t byte_offset;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    const Following<T>& following = step.following;
    const StepScale scale = following.scales[vector];
    const T kept = scale.is_from_zero ? 0 : 1;
    // A breakdown leaves NaN in the sum, which has no whole number.
    const std::int32_t offset = is_finite(scale.sum) ? byte_offset * static_cast<std::int32_t>(scale.sum) : 0;
    const std::int32_t* const sums = following.byte_products.vector(vector);
    T* const product = following.product.vector(vector);
    const T* const lowest = following.lowest;
    const T* const units = following.units;
    team.template each<T>(step.a.length, [&](auto at) {
      at.store(product, at.load(product) * kept + product_with_step(at.load_whole(sums, offset),
                                                                    at.load(lowest), at.load(units), scale));
    });
  }
};

/// Computes G and P after ReadyPartner.
template <class Ops, class T>
void products_of_partner(Ops& ops, const HalfStep<T>& step, bool refreshes) {
  HalfStep<T> followed = step;
  if (step.takes_steps()) {
    followed.b.data = step.following.follower.data;
    followed.product = step.following.product;
  }
  ops.gram(followed);
  if (!step.takes_steps() || refreshes) {
    ops.data_product(followed);
  } else if constexpr (sizeof(T) == sizeof(float)) {
    ops.byte_product(step);
    ops.for_each_vector(step.vectors(), step.a.length, AddStep<T>{step, Ops::kByteOffset});
  }
  add_penalty(ops, step, followed.product);
}

}  // namespace snmf::kernels
