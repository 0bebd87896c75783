// Random vectors that depend only on their DrawKey, never on the device, the batch or the threads.
#pragma once

#include "kernels/math/philox.hpp"

namespace snmf::kernels {

/// Values of DrawKey::restart for the draws that generate data.
enum Purpose : std::uint64_t {
  kPlanting = ~std::uint64_t{0},
  kNoise = kPlanting - 1,
  kSimulating = kNoise - 1
};

struct DrawKey {
  std::uint64_t seed;
  std::uint64_t instance;
  std::uint64_t restart;
  /// 2 * component + side.
  std::uint64_t vector;
  /// 0 for the start, and n when the vector is redrawn for the nth time after becoming zero.
  std::uint64_t attempt;
};

/// Eight neighbouring entries of a random vector.
class Draws {
 public:
  static constexpr int kCount = 8;

  SNMF_MATH Draws(const DrawKey& key, Index group)
      : bits_(philox({{static_cast<std::uint64_t>(group), key.vector, key.restart, key.attempt}}, key.seed,
                     key.instance)) {}

  /// Uniform on (0, 1), with 23 bits so that float and double get the same numbers.
  [[nodiscard]] SNMF_MATH float uniform(int i) const {
    const auto word = static_cast<std::uint32_t>(bits_.word[i / 2] >> (i % 2 * 32));
    return (static_cast<float>(word >> 9) + 0.5F) * 0x1p-23F;
  }

  /// One standard normal number (Box and Muller).
  [[nodiscard]] SNMF_MATH double normal() const {
    constexpr double kTurn = 6.283185307179586;
    return sqrt(-2 * log(double{uniform(0)})) * cos(kTurn * uniform(1));
  }

 private:
  FourWords bits_;
};

template <class Team, class T>
SNMF_MATH void draw_uniform(const Team& team, const DrawKey& key, T* out, Index length) {
  team.sync();
  team.each_index(divide_up(length, Draws::kCount), [&](Index group) {
    const Draws draws(key, group);
    SNMF_UNROLL
    for (int i = 0; i < Draws::kCount; ++i) {
      const Index position = group * Draws::kCount + i;
      if (position < length) out[position] = draws.uniform(i);
    }
  });
  team.sync();
}

}  // namespace snmf::kernels
