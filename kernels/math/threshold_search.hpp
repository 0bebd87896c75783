// The search of projection.hpp in the working precision, which is several times quicker. It gives up on ties
// and other rare cases, which the float64 search then takes.
#pragma once

#include "kernels/math/projection.hpp"

namespace snmf::kernels {

/// V is a T, or a SIMD pack with a search in each lane.
template <class V, class T>
class ThresholdSearch {
 public:
  using Mask = decltype(V{} < V{});
  static constexpr int kMostPasses = 24;

  SNMF_MATH static V endless() { return V{} + static_cast<T>(kInfinity); }

  /// `guess` is an earlier threshold or minus infinity.
  SNMF_MATH ThresholdSearch(V guess, double unit_l1)
      : l1_(static_cast<T>(unit_l1)),
        covers_support_(!(guess > -endless())),
        is_found_(endless() < V{}),
        cut_(covers_support_ ? -endless() : guess),
        shift_(covers_support_ ? V{} : guess) {}

  /// Adds some of the vector's entries to a pass. Its `highest` is that of the entries outside the support.
  template <class Entries>
  SNMF_MATH void add(Moments<Entries>& pass, Entries value) const {
    const auto inside = is_above(value, cut_);
    add_entry(pass, inside, value, value - shift_);
    pass.highest = larger(ignored_if(inside, value), pass.highest);
  }

  /// Ends a pass, and returns whether another is needed. The sums are those of the whole vector. The extremes
  /// may be of a part, if `all` asks the other parts too.
  template <class Entries, class Root, class All>
  SNMF_MATH Mask needs_pass(const Moments<V>& support, Entries lowest, Entries highest_outside, Root root,
                            All all) {
    map_ = affine_map(support, shift_, l1_, root);
    const V threshold = shift_ + map_.threshold;
    const Mask is_ordinary =
        support.count > l1_ * l1_ * static_cast<T>(1 + 8 * kEpsilon<T>) && map_.slope < endless();
    // While slope * y is of order 1, cancellation in the spread costs the result only a rounding or two.
    const Mask is_centred = map_.slope * map_.slope * support.squares <= 4;
    const V beyond_outside = covers_support_ ? endless() : threshold;
    const Mask keeps_support = all(threshold < lowest && beyond_outside >= highest_outside);
    is_found_ = is_ordinary && is_centred && keeps_support;
    const Mask goes_on = !is_found_ && (is_ordinary || !covers_support_);
    cut_ = goes_on ? (is_ordinary ? (is_centred ? threshold : cut_) : -endless()) : cut_;
    shift_ = goes_on ? (is_ordinary ? (is_centred ? threshold : shift_ + map_.mean) : V{}) : shift_;
    covers_support_ = covers_support_ || (goes_on && (is_centred || !is_ordinary));
    return goes_on;
  }

  [[nodiscard]] SNMF_MATH Mask is_found() const { return is_found_; }

  // The rest holds only once it is found.
  [[nodiscard]] SNMF_MATH V threshold() const { return shift_ + map_.threshold; }
  [[nodiscard]] SNMF_MATH V slope() const { return map_.slope; }
  /// The norm at which the projection is nearest to the vector.
  [[nodiscard]] SNMF_MATH V nearest_norm() const {
    return larger(V{} + static_cast<T>(kDormantNorm<T>), map_.overlap);
  }
  template <class Entries>
  [[nodiscard]] SNMF_MATH Entries projected(Entries value, V norm) const {
    return zero_unless(opposite(value <= cut_),
                       positive_part(norm * map_.level + norm * map_.slope * (value - shift_)));
  }

 private:
  T l1_;
  Mask covers_support_;
  Mask is_found_;
  V cut_;
  V shift_;
  AffineMap<V> map_{};
};

template <class V, class T>
SNMF_MATH Moments<V> empty_pass() {
  return {V{}, V{}, V{}, V{} + static_cast<T>(kInfinity), V{} - static_cast<T>(kInfinity)};
}

/// A team's access to a vector that it reads from memory in every pass.
template <class Team>
struct EntriesInMemory {
  Team team;
  const float* x;
  Index length;

  /// Calls f(each) for each chunk, where each(g) calls g(value) over it. Past the end, values are -infinity.
  template <class F>
  SNMF_MATH void each_chunk(F f) const {
    const Index chunk = kChunkPacks * team.width();
    for (Index first = 0; first < length; first += chunk) {
      f([&](auto g) {
        team.template each<float>(smaller(chunk, length - first),
                                  [&](auto at) { g(at.load(x + first, -HUGE_VALF)); });
      });
    }
  }

  /// Writes f(value) for each entry.
  template <class F>
  SNMF_MATH void write(float* out, F f) const {
    team.template each<float>(length, [&](auto at) { at.store(out, f(at.load(x))); });
  }
};

/// A projection as the map  x -> gain * max(0, x - threshold). After a tie, there is no finite threshold.
struct SoftThreshold {
  double threshold = -kInfinity;
  double gain = 1;
};

/// Writes what project_onto_cone would, and returns its map. If the search gives up, it writes nothing, and
/// the map has no threshold. `out` may be `x`.
template <class Team>
SNMF_MATH SoftThreshold project_in_float32(const Team& team, const float* x, float* out, Index length,
                                           double l1, double guess) {
  using V = typename Team::template Pack<float>;
  // Past this length, or below this sum of squares, float32 sums lose the sparseness's last digits.
  constexpr Index kMostLength = Index{1} << 17;
  constexpr float kLeastSquares = 1e-30F;
  SoftThreshold map;
  if (length > kMostLength) return map;
  team.with_entries(x, length, [&](const auto& entries) {
    ThresholdSearch<float, float> search(static_cast<float>(guess), l1);
    for (int pass = 0; pass < search.kMostPasses; ++pass) {
      Several<V, 3> sums{};
      Moments<V> part = empty_pass<V, float>();
      entries.each_chunk([&](auto each) {
        part.count = part.sum = part.squares = V{};
        each([&](V value) { search.add(part, value); });
        sums = {{sums.values[0] + part.count, sums.values[1] + part.sum, sums.values[2] + part.squares}};
      });
      const auto [count, sum, squares] = team.combine(sums, Add{}).values;
      if (count > 0 && squares < kLeastSquares) return;
      if (!search.needs_pass(
              {count, sum, squares, 0, 0}, part.lowest, part.highest,
              [](float value) { return sqrtf(value); }, [&](auto holds) { return team.all(holds); }))
        break;
    }
    if (!search.is_found()) return;
    const float norm = search.nearest_norm();
    entries.write(out, [&](V value) { return search.projected(value, norm); });
    map = {search.threshold(), norm * search.slope()};
  });
  return map;
}

/// As project_onto_cone, in the working precision where that will do. `out` may be `x`.
template <class Team, class T>
SNMF_MATH SoftThreshold project_target(const Team& team, const T* x, T* out, Index length, double l1,
                                       double guess) {
  if constexpr (sizeof(T) == sizeof(float)) {
    const SoftThreshold map = project_in_float32(team, x, out, length, l1, guess);
    if (is_finite(map.threshold)) return map;
  }
  const Projection p = find_projection(team, x, length, l1, guess);
  const double norm = larger(double{kDormantNorm<T>}, p.overlap);
  write_projection(team, p, norm, x, out, length);
  return {p.threshold, norm * p.slope * p.frame.scale};
}

}  // namespace snmf::kernels
