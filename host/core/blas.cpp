#include "host/core/blas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <mutex>
#include <vector>

#include "host/core/memory.hpp"

// OpenBLAS exports its allocator, but its headers leave it out.
extern "C" {
void* blas_memory_alloc(int position);
void blas_memory_free(void* buffer);
}

namespace snmf {
namespace {

/// OpenBLAS's per-thread buffer on x86-64, where it is largest, plus the thread's stack.
constexpr double kBytesForAThread = (128 + 9) << 20;

}  // namespace

void reserve_blas_buffers(int callers, int own_threads) {
  if (std::isinf(address_space_limit())) return;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  // Each of OpenBLAS's own threads keeps a buffer from its start on.
  static int started = openblas_get_num_threads();
  static int spare = 0;
  const int starting = std::max(0, own_threads - started);
  const int wanted = callers + starting;
  if (wanted > spare) {
    Budget{unused_address_space(), "ulimit -v leaves"}.require(
        (wanted - spare) * kBytesForAThread,
        fmt::format("linear algebra on {} thread{}", std::max(callers, own_threads),
                    std::max(callers, own_threads) == 1 ? "" : "s"));
    std::vector<void*> buffers(wanted);
    std::ranges::generate(buffers, [] { return blas_memory_alloc(0); });
    std::ranges::for_each(buffers, blas_memory_free);
    spare = wanted;
  }
  const BlasThreads start(std::max(own_threads, openblas_get_num_threads()));
  started += starting;
  spare -= starting;
}

int threads_with_room_for_blas() {
  return static_cast<int>(std::clamp<double>(address_space_limit() / (4 * kBytesForAThread), 1, INT_MAX));
}

}  // namespace snmf
