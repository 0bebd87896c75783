// Sums over a vector for Hoyer's projection, and the shift and scale (a Frame) that keep them accurate.
#pragma once

#include "kernels/math/portable.hpp"

namespace snmf::kernels {

/// Entries are summed as y = x * scale - shift, which changes nothing about the projection.
struct Frame {
  /// A power of two, so that scaling is exact.
  double scale = 1;
  double shift = 0;

  template <class V>
  [[nodiscard]] SNMF_MATH V of(V x) const {
    return x * scale - shift;
  }

  /// The cut for which x > cut exactly when of(x) > y, even among neighbouring doubles.
  [[nodiscard]] SNMF_MATH double cut_at(double y) const {
    const double cut = (y + shift) / scale;
    return of(cut) > y ? nextafter(cut, -kInfinity) : cut;
  }
};

/// Statistics of the entries above a cut. `sum` and `squares` are in a Frame; the extremes are not.
template <class V>
struct Moments {
  V count;
  V sum;
  V squares;
  V lowest;
  V highest;
};

SNMF_MATH Moments<double> no_moments() { return {0, 0, 0, kInfinity, -kInfinity}; }

/// `reduce(field, operation)` combines one field across a team.
template <class V, class Reduce>
SNMF_MATH Moments<double> reduce_fields(const Moments<V>& part, Reduce reduce) {
  return {reduce(part.count, Add{}), reduce(part.sum, Add{}), reduce(part.squares, Add{}),
          reduce(part.lowest, Smaller{}), reduce(part.highest, Larger{})};
}

/// Adds `value` to the moments in the lanes where `inside` is set. `y` is `value` in the frame.
template <class V, class Mask>
SNMF_MATH void add_entry(Moments<V>& moments, Mask inside, V value, V y) {
  // Selecting before adding keeps each sum's chain of dependent instructions short.
  const V counted = zero_unless(inside, y);
  moments.count += zero_unless(inside, V{} + 1);
  moments.sum += counted;
  moments.squares += counted * counted;
  moments.lowest = smaller(ignored_if(opposite(inside), value), moments.lowest);
}

template <class Team, class T>
SNMF_MATH Moments<double> moments_above(const Team& team, const T* x, Index length, double cut, Frame frame) {
  using V = typename Team::template Pack<double>;
  Moments<V> part{V{}, V{}, V{}, V{} + kInfinity, V{} - kInfinity};
  team.template each<double>(length, [&](auto at) {
    const V value = at.load(x, -kInfinity);
    add_entry(part, is_above(value, cut), value, frame.of(value));
    part.highest = larger(value, part.highest);
  });
  return team.reduce(part);
}

/// The sum of squares about the mean.
template <class V>
SNMF_MATH V spread_of(const Moments<V>& moments) {
  return moments.squares - moments.sum * (moments.sum / moments.count);
}

/// Rescales or recentres the frame if the squares overflowed, underflowed or cancelled, and returns whether
/// it did. The entries must not be all equal. One support needs at most three changes.
SNMF_MATH bool refit_frame(Frame& frame, const Moments<double>& moments) {
  constexpr double kWidestRange = 0x1p200;
  constexpr double kMostCancellation = 64;
  const double range = moments.highest - moments.lowest;
  const double scaled_range = moments.highest * frame.scale - moments.lowest * frame.scale;
  if (!(scaled_range < kWidestRange && scaled_range > 1 / kWidestRange && is_finite(moments.squares))) {
    frame.scale = ldexp(1.0, -larger(-1000, smaller(1000, ilogb(range))));
    frame.shift = moments.highest * frame.scale;
    return true;
  }
  if (spread_of(moments) * kMostCancellation >= moments.squares) return false;
  const double mean = frame.shift + moments.sum / moments.count;
  frame.shift = larger(moments.lowest * frame.scale, smaller(moments.highest * frame.scale, mean));
  return true;
}

template <class Team, class T>
SNMF_MATH double sum_of(const Team& team, const T* x, Index length) {
  typename Team::template Pack<double> part{};
  team.template each<double>(length, [&](auto at) { part += at.load(x); });
  return team.sum(part);
}

template <class Team, class T>
SNMF_MATH double dot_of(const Team& team, const T* x, const T* y, Index length) {
  typename Team::template Pack<double> part{};
  team.template each<double>(length, [&](auto at) { part += at.load(x) * at.load(y); });
  return team.sum(part);
}

/// As dot_of, but a long float32 vector is summed in float32, a chunk at a time. The errors of so many chunks
/// average out.
template <class Team, class T>
SNMF_MATH double long_dot(const Team& team, const T* x, const T* y, Index length) {
  constexpr Index kLeastLength = 1024;
  if (sizeof(T) == sizeof(double) || length < kLeastLength) return dot_of(team, x, y, length);
  const Index chunk = kChunkPacks * team.width();
  double total = 0;
  for (Index first = 0; first < length; first += chunk) {
    typename Team::template Pack<T> part{};
    team.template each<T>(smaller(chunk, length - first),
                          [&](auto at) { part += at.load(x + first) * at.load(y + first); });
    total += team.sum(part);
  }
  return total;
}

template <class Team, class T>
SNMF_MATH double norm_of(const Team& team, const T* x, Index length) {
  return sqrt(dot_of(team, x, x, length));
}

}  // namespace snmf::kernels
