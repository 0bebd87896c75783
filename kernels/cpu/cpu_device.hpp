// Host memory and OpenMP threads as a device. No sum's order depends on the number of threads.
#pragma once

#include <omp.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <numeric>
#include <typeinfo>
#include <vector>

#include "kernels/cpu/levels.hpp"
#include "kernels/fused/team_tasks.hpp"

namespace snmf::kernels::cpu {

struct FreeMemory {
  void operator()(void* memory) const { std::free(memory); }
};

template <class Level>
class CpuDevice {
 public:
  template <class U>
  using Buffer = std::unique_ptr<U, FreeMemory>;

  template <class T>
  static TeamShape team_shape(FactorLayout /*sizes*/) {
    return {1, 64 / sizeof(T), std::max<int>(kBandRows<Level, T>, 64 / sizeof(T))};
  }

  explicit CpuDevice(int threads) : threads_(threads) {}

  [[nodiscard]] CpuDevice another() const { return *this; }
  [[nodiscard]] static bool shares_memory_with(const CpuDevice& /*other*/) { return true; }

  template <class U>
  [[nodiscard]] Buffer<U> allocate(Index count) const {
    constexpr Index kHugePage = Index{2} << 20;
    const Index bytes = std::max<Index>(1, count * static_cast<Index>(sizeof(U)));
    const Index alignment = bytes >= kHugePage ? kHugePage : 64;
    void* memory = nullptr;
    if (posix_memalign(&memory, alignment, bytes) != 0) throw std::bad_alloc();
    // The products read many distant columns at once, which causes TLB misses with small pages.
    if (alignment == kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
    std::memset(memory, 0, bytes);
    return Buffer<U>(static_cast<U*>(memory));
  }

  template <class U>
  void copy(U* to, const U* from, Index count) const {
    std::copy_n(from, count, to);
  }
  template <class U>
  void upload(U* to, const U* from, Index count) const {
    copy(to, from, count);
  }
  /// Has fill(first, count, room) write each piece of `to`.
  template <class U, class F>
  void upload_from(U* to, Index count, F fill) const {
    constexpr Index kPiece = Index{1} << 18;
    parallel_for(divide_up(count, kPiece), kPiece, [&](Index piece) {
      fill(piece * kPiece, std::min(kPiece, count - piece * kPiece), to + piece * kPiece);
    });
  }
  template <class U>
  void download(U* to, const U* from, Index count) const {
    copy(to, from, count);
  }
  template <class U>
  void download_later(U* to, const U* from, Index count) const {
    copy(to, from, count);
  }
  void wait() const {}

  Index total(const int* values, Index count) const {
    return std::accumulate(values, values + count, Index{0});
  }

  /// `passes` is roughly how often a task goes over that length.
  template <class Task>
  void for_each_vector(Index count, Index length, const Task& task, Index passes = 1) const {
    // A pass over an entry takes about as long as this many operations of a matrix product.
    constexpr Index kEntryCost = 16;
    const TracedScope traced(typeid(Task).name());
    parallel_for(count, (length * passes + 64) * kEntryCost,
                 [&](Index index) { LevelTask<Level, Task>::run(task, index); });
  }

  template <class Task>
  void for_each_item(Index count, Index cost, const Task& task) const {
    const TracedScope traced(typeid(Task).name());
    parallel_for(count, cost, task);
  }

  /// No instruction set has code of its own for this, so all give the same bits.
  template <class Task>
  void for_each_matrix(Index count, Index cells, const Task& task) const {
    constexpr Index kEntryCost = 512;
    const TracedScope traced(typeid(Task).name());
    parallel_for(count, cells * kEntryCost, [&](Index index) { task(SoloTeam{}, index); });
  }

  template <class U, class Predicate>
  Index remove_if(U* values, Index count, Predicate predicate) const {
    return std::remove_if(values, values + count, predicate) - values;
  }

  template <class T>
  void solve_fused(std::span<const FusedJob<T>> jobs) const {
    solve_prepared(*this, jobs, [&](const std::vector<PreparedJob<T>>& prepared) {
      const TracedScope traced("solve_fused");
      for (const PreparedJob<T>& job : prepared)
        form_of(job, Device::kCpu) == FusedForm::kLane ? solve_in_lanes(job) : solve_in_threads(job);
    });
  }

  /// `cost` is one item's multiply-adds, roughly. Small loops, and loops inside another, stay on one thread.
  /// Each thread begins with the same share of the items every time, whose data is then still in its cache.
  /// Only a thread that has finished its own takes from the others.
  template <class F>
  void parallel_for(Index count, Index cost, F f) const {
    const Index threads = std::min({Index{free_threads()}, count, count * cost / kWorthWaking});
    if (threads < 2) {
      for (Index i = 0; i < count; ++i) f(i);
      return;
    }
    const TracedScope shared;
    const Index chunk = std::clamp<Index>(kWorthWaking / cost, 1, count / threads);
    const auto end_of = [&](Index share) { return (share + 1) * count / threads; };
    std::vector<NextItem> next(threads);
    for (Index share = 1; share < threads; ++share) next[share].item = end_of(share - 1);
      // Always asks for all threads, since libgomp destroys those that a parallel region does not use.
#pragma omp parallel num_threads(threads_)
    for (Index turn = 0; turn < threads && omp_get_thread_num() < threads; ++turn) {
      const Index share = (omp_get_thread_num() + turn) % threads;
      const Index end = end_of(share);
      while (next[share].item.load(std::memory_order_relaxed) < end) {
        const Index first = next[share].item.fetch_add(chunk, std::memory_order_relaxed);
        for (Index i = first; i < std::min(first + chunk, end); ++i) f(i);
      }
    }
  }

  /// Into how many chunks to cut the columns of a product that has `pieces` of X: narrow enough that their
  /// part of B stays in cache, and numerous enough to keep the threads even.
  [[nodiscard]] Index column_chunks(Index columns, Index pieces, Index narrowest,
                                    Index items_per_thread) const {
    constexpr Index kWidestChunk = 120;
    const Index for_threads = free_threads() == 1 ? 1 : divide_up(items_per_thread * threads_, pieces);
    return std::max(divide_up(columns, kWidestChunk), std::min(for_threads, divide_up(columns, narrowest)));
  }

  [[nodiscard]] int threads() const { return threads_; }

 private:
  static constexpr Index kWorthWaking = 200'000;
  template <class T>
  static constexpr Index kPageEntries = 4096 / sizeof(T);

  struct alignas(64) NextItem {
    std::atomic<Index> item = 0;
  };

  /// Calls f(memory for `entries`, the next slot to take) on each thread, if there are `shares` for so many.
  template <class T, class F>
  void share_slots(Index shares, Index entries, F f) const {
    const Index threads = std::min<Index>(threads_, shares);
    // A page apart, so that no thread's prefetcher reads what another writes.
    const Index stride = (divide_up(entries, kPageEntries<T>) + 1) * kPageEntries<T>;
    const Buffer<T> memory = allocate<T>(threads * stride);
    std::atomic<Index> next_slot = 0;
    parallel_for(threads, kWorthWaking, [&](Index thread) { f(memory.get() + thread * stride, next_slot); });
  }

  template <class T>
  void solve_in_lanes(const PreparedJob<T>& job) const {
    using Solver = LevelLanes<Level, T>;
    share_slots<T>(divide_up(job.slots, Solver::kCount), job.lane.end * Solver::kCount,
                   [&](T* memory, std::atomic<Index>& next_slot) { Solver::solve(job, memory, next_slot); });
  }

  template <class T>
  void solve_in_threads(const PreparedJob<T>& job) const {
    share_slots<T>(job.slots, job.team.end, [&](T* memory, std::atomic<Index>& next_slot) {
      for (Index slot = next_slot++; slot < job.slots; slot = next_slot++)
        LevelTask<Level, SolveAsTeam<T>>::run({&job, memory}, slot);
    });
  }

  [[nodiscard]] int free_threads() const { return threads_ == 1 || omp_in_parallel() != 0 ? 1 : threads_; }

  int threads_;
};

}  // namespace snmf::kernels::cpu
