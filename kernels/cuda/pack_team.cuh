// A team (see math/portable.hpp) whose threads take four neighbouring entries at a time. With single entries
// too few loads are under way to keep the card's memory busy.
//
// A task asks for it with `kInPacks`. Its vectors must be aligned and padded, as a wave's are, and it may use
// only the arithmetic of a RowsPack, which has no comparisons.
#pragma once

#include "kernels/cuda/rows_pack.cuh"
#include "kernels/math/tile.hpp"

namespace snmf::kernels::gpu {

template <class Task>
constexpr bool kIsInPacks = requires {
  Task::kInPacks;
};

constexpr int kPackEntries = 4;

/// One pack's place in a vector. Entries past the end load and store zero.
template <class Number>
struct PackOfEntries {
  using V = RowsPack<Number, kPackEntries>;
  Index first;
  Index length;

  template <class T>
  SNMF_MATH V load(const T* vector) const {
    return converted<Number>(stored(vector)).first(length - first);
  }
  /// Adds `offset` first, which is exact.
  SNMF_MATH V load_whole(const std::int32_t* vector, std::int32_t offset) const {
    return converted<Number>(stored(vector).first(length - first) + offset);
  }
  template <class T>
  SNMF_MATH void store(T* vector, V value) const {
    store_pack(vector + first, 0, converted<T>(value.first(length - first)));
  }

 private:
  template <class T>
  SNMF_MATH RowsPack<T, kPackEntries> stored(const T* vector) const {
    return load_pack<RowsPack<T, kPackEntries>>(vector + first, 0);
  }
  template <class To, class From>
  SNMF_MATH static RowsPack<To, kPackEntries> converted(RowsPack<From, kPackEntries> pack) {
    return RowsPack<To, kPackEntries>::of([&](int i) { return static_cast<To>(pack.rows[i]); });
  }
};

template <class Threads>
struct PackTeam : Threads {
  template <class Number>
  using Pack = RowsPack<Number, kPackEntries>;

  template <class Number, class F>
  SNMF_MATH void each(Index length, F f) const {
    this->each_index(divide_up(length, kPackEntries), [&](Index pack) {
      f(PackOfEntries<Number>{pack * kPackEntries, length});
    });
  }
  [[nodiscard]] SNMF_MATH Index width() const { return kPackEntries * Threads::width(); }

  using Threads::sum;
  template <class Number>
  [[nodiscard]] SNMF_MATH static double sum(Pack<Number> part) {
    return Threads::sum(part.total());
  }
  template <int Count, class Operation>
  [[nodiscard]] SNMF_MATH static Several<float, Count> combine(const Several<Pack<float>, Count>& parts,
                                                               Operation operation) {
    Several<float, Count> own{};
    unrolled(Constant<Count>{}, [&](int i) { own.values[i] = parts.values[i].total(operation); });
    return Threads::combine(own, operation);
  }
};

/// The team that a task gets from these threads.
template <class Task, class Threads>
SNMF_MATH auto team_for(const Threads& threads) {
  if constexpr (kIsInPacks<Task>) {
    return PackTeam<Threads>{threads};
  } else {
    return threads;
  }
}

}  // namespace snmf::kernels::gpu
