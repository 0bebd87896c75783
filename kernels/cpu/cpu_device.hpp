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

  static constexpr int kTeamAlignment = 64 / sizeof(double);
  /// One polish at a time, so that its history stays in the cache.
  static constexpr std::size_t kPolishBytes = 1;

  explicit CpuDevice(int threads) : threads_(threads) {}

  [[nodiscard]] CpuDevice another() const { return *this; }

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

  template <class Task>
  void for_each_vector(Index count, Index length, const Task& task) const {
    // A pass over an entry takes about as long as this many operations of a matrix product.
    constexpr Index kEntryCost = 16;
    const TracedScope traced(typeid(Task).name());
    parallel_for(count, (length + 64) * kEntryCost,
                 [&](Index index) { LevelTask<Level, Task>::run(task, index); });
  }

  template <class Task>
  void for_each_item(Index count, Index cost, const Task& task) const {
    const TracedScope traced(typeid(Task).name());
    parallel_for(count, cost, task);
  }

  template <class U, class Predicate>
  Index remove_if(U* values, Index count, Predicate predicate) const {
    return std::remove_if(values, values + count, predicate) - values;
  }

  template <class T>
  void solve_fused(std::span<const FusedJob<T>> jobs) const {
    const TracedScope traced("solve_fused");
    for (const FusedJob<T>& job : jobs) solve_in_lanes(job);
  }

  void polish(std::span<const PolishJob<double>> jobs) const {
    for (const PolishJob<double>& job : jobs)
      for_each_vector(1, job.layout.end, PolishInMemory<double>{job, allocate<double>(job.layout.end).get()});
  }

  template <class T>
  void solve_in_lanes(const FusedJob<T>& job) const {
    using Solver = LevelLanes<Level, T>;
    const Index packs = std::min<Index>(threads_, divide_up(job.slots, Solver::kCount));
    // A page apart, so that no thread's prefetcher reads what another writes.
    const Index entries =
        divide_up(job.lane.end * Solver::kCount, kPageEntries<T>) * kPageEntries<T> + kPageEntries<T>;
    const Buffer<T> memory = allocate<T>(packs * entries);
    std::atomic<Index> next_slot = 0;
    parallel_for(packs, kWorthWaking,
                 [&](Index pack) { Solver::solve(job, memory.get() + pack * entries, next_slot); });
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

  [[nodiscard]] int free_threads() const { return threads_ == 1 || omp_in_parallel() != 0 ? 1 : threads_; }

  int threads_;
};

}  // namespace snmf::kernels::cpu
