// A warp and a block as teams (see math/portable.hpp), and the kernels that hand out the work.
#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_runtime.h>

#include "kernels/cuda/pack_team.cuh"
#include "kernels/math/solo_team.hpp"
#include "kernels/math/threshold_search.hpp"

extern __shared__ __align__(16) unsigned char dynamic_shared[];

namespace snmf::kernels::gpu {

namespace cg = cooperative_groups;

constexpr int kWarpThreads = 32;
constexpr int kWarpsPerBlock = 4;
constexpr int kMostBlockThreads = 512;

/// A block team's shared memory starts with a partial result for each warp. Its staging area follows.
constexpr std::size_t kPartialsBytes = kMostBlockThreads / kWarpThreads * sizeof(Moments<double>);

SNMF_MATH auto this_warp() { return cg::tiled_partition<kWarpThreads>(cg::this_thread_block()); }

/// As EntriesInMemory, but read once. That covers 1024 entries for a warp, and 16,384 for a block.
class EntriesInRegisters {
 public:
  static constexpr int kMostForAThread = 32;

  SNMF_MATH EntriesInRegisters(const float* x, int length, int rank, int size)
      : length_(length), rank_(rank), size_(size) {
    each_turn([&](int turn, int place) { values_[turn] = place < length ? x[place] : -HUGE_VALF; });
  }

  template <class F>
  SNMF_MATH void each_chunk(F f) const {
    f([&](auto g) { each_turn([&](int turn, int /*place*/) { g(values_[turn]); }); });
  }

  template <class F>
  SNMF_MATH void write(float* out, F f) const {
    each_turn([&](int turn, int place) {
      if (place < length_) out[place] = f(values_[turn]);
    });
  }

 private:
  /// Unrolled, since registers cannot be indexed. The whole team takes the same number of turns.
  template <class F>
  SNMF_MATH void each_turn(F f) const {
    SNMF_UNROLL
    for (int turn = 0; turn < kMostForAThread; ++turn) {
      if (turn * size_ >= length_) break;
      f(turn, turn * size_ + rank_);
    }
  }

  int length_;
  int rank_;
  int size_;
  float values_[kMostForAThread]{};
};

/// Threads that take a vector's entries in turn, so that every access is coalesced.
struct ThreadTeam {
  template <class Number>
  using Pack = Number;

  int rank;
  int size;
  /// Shared memory for one vector, or null.
  void* stage;
  /// Whether a projection holds its vector in them. A task that stages the vector has none to spare.
  bool uses_registers = false;

  // For fused/team_products.hpp.
  template <class T>
  using Rows = RowsPack<T>;
  static constexpr int kTilePacks = 1;
  static constexpr int kTileColumns = 10;
  [[nodiscard]] SNMF_MATH int members() const { return size; }
  template <class T>
  [[nodiscard]] SNMF_MATH static T across(RowsPack<T> rows) {
    return rows.total();
  }

  // For solvers/sparse_rows.hpp.
  [[nodiscard]] SNMF_MATH int member() const { return rank; }
  [[nodiscard]] SNMF_MATH static PackTeam<SoloTeam> member_alone() { return {}; }

  template <class F>
  SNMF_MATH void each_index(Index count, F f) const {
    SNMF_ROLLED
    for (Index i = rank; i < count; i += size) f(i);
  }
  template <class Number, class F>
  SNMF_MATH void each(Index length, F f) const {
    each_index(length, [&](Index i) { f(Entry<Number>{i}); });
  }
  [[nodiscard]] SNMF_MATH Index width() const { return size; }
  template <class F>
  SNMF_MATH void with_entries(const float* x, Index length, F f) const {
    if (uses_registers && length <= Index{EntriesInRegisters::kMostForAThread} * size)
      return f(EntriesInRegisters(x, static_cast<int>(length), rank, size));
    f(EntriesInMemory<ThreadTeam>{*this, x, length});
  }
  [[nodiscard]] SNMF_MATH bool leader() const { return rank == 0; }
  template <class T>
  SNMF_MATH T* staging(T* fallback) const {
    return stage == nullptr ? fallback : static_cast<T*>(stage);
  }
};

/// Every lane gets the same bits, which keeps the team's branches uniform.
SNMF_MATH double warp_total(double part) { return cg::reduce(this_warp(), part, Add{}); }
SNMF_MATH Moments<double> warp_total(const Moments<double>& part) {
  return reduce_fields(
      part, [](double field, auto operation) { return cg::reduce(this_warp(), field, operation); });
}

template <int Count, class Operation>
SNMF_MATH Several<float, Count> warp_total(Several<float, Count> parts, Operation operation) {
  SNMF_UNROLL
  for (int i = 0; i < Count; ++i) parts.values[i] = cg::reduce(this_warp(), parts.values[i], operation);
  return parts;
}

template <class Value, class... Operation>
SNMF_MATH Value block_total(const Value& part, const Value& nothing, Operation... operation) {
  Value* const partials = reinterpret_cast<Value*>(dynamic_shared);
  const auto warp = this_warp();
  const Value of_warp = warp_total(part, operation...);
  if (warp.thread_rank() == 0) partials[warp.meta_group_rank()] = of_warp;
  cg::this_thread_block().sync();
  const Value gathered = warp.thread_rank() < warp.meta_group_size() ? partials[warp.thread_rank()] : nothing;
  cg::this_thread_block().sync();  // before anyone writes the next partial
  return warp_total(gathered, operation...);
}

struct WarpTeam : ThreadTeam {
  static constexpr int kFusedThreads = kWarpThreads;

  [[nodiscard]] SNMF_MATH static double sum(double part) { return warp_total(part); }
  template <class T>
  [[nodiscard]] SNMF_MATH static RowsPack<T> sum_of_members(RowsPack<T> part) {
    return RowsPack<T>::of([&](int i) { return static_cast<T>(sum(part.rows[i])); });
  }
  [[nodiscard]] SNMF_MATH static Moments<double> reduce(const Moments<double>& part) {
    return warp_total(part);
  }
  template <int Count, class Operation>
  [[nodiscard]] SNMF_MATH static Several<float, Count> combine(const Several<float, Count>& parts,
                                                               Operation operation) {
    return warp_total(parts, operation);
  }
  [[nodiscard]] SNMF_MATH static bool all(bool holds) { return this_warp().all(holds) != 0; }
  SNMF_MATH static void sync() { this_warp().sync(); }
};

struct BlockTeam : ThreadTeam {
  /// How many share a fused restart.
  static constexpr int kFusedThreads = 4 * kWarpThreads;

  [[nodiscard]] SNMF_MATH static double sum(double part) { return block_total(part, 0.0); }
  template <class T>
  [[nodiscard]] SNMF_MATH static RowsPack<T> sum_of_members(RowsPack<T> part) {
    return RowsPack<T>::of([&](int i) { return static_cast<T>(sum(part.rows[i])); });
  }
  [[nodiscard]] SNMF_MATH static Moments<double> reduce(const Moments<double>& part) {
    return block_total(part, no_moments());
  }
  /// Zero must change nothing under the operation.
  template <int Count, class Operation>
  [[nodiscard]] SNMF_MATH static Several<float, Count> combine(const Several<float, Count>& parts,
                                                               Operation operation) {
    return block_total(parts, Several<float, Count>{}, operation);
  }
  [[nodiscard]] SNMF_MATH static bool all(bool holds) { return __syncthreads_and(holds) != 0; }
  SNMF_MATH static void sync() { cg::this_thread_block().sync(); }
};

template <class Task>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpThreads, 4)
    warp_per_vector(const Task task, Index count, std::size_t stage_bytes, bool uses_registers) {
  const auto warp = this_warp();
  const Index index = Index{blockIdx.x} * kWarpsPerBlock + warp.meta_group_rank();
  if (index >= count) return;
  void* const stage = stage_bytes == 0 ? nullptr : dynamic_shared + warp.meta_group_rank() * stage_bytes;
  task(team_for<Task>(WarpTeam{
           {static_cast<int>(warp.thread_rank()), kWarpThreads, stage, uses_registers && !Task::kStages}}),
       index);
}

/// A vector too long for shared memory is not staged, and is worked on where it lies.
template <class Task>
__global__ void __launch_bounds__(kMostBlockThreads, 1)
    block_per_vector(const Task task, bool staged, bool uses_registers) {
  void* const stage = staged ? dynamic_shared + kPartialsBytes : nullptr;
  task(team_for<Task>(BlockTeam{{static_cast<int>(threadIdx.x), static_cast<int>(blockDim.x), stage,
                                 uses_registers && !Task::kStages}}),
       Index{blockIdx.x});
}

constexpr int kItemsPerBlock = 128;

template <class Task>
__global__ void __launch_bounds__(kItemsPerBlock, 1) thread_per_item(const Task task, Index count) {
  const Index index = Index{blockIdx.x} * kItemsPerBlock + threadIdx.x;
  if (index < count) task(index);
}

}  // namespace snmf::kernels::gpu
