// A CUDA stand-in for tests: it runs .cu files, built by g++, with each GPU thread as a fiber.
// NVIDIA's own headers supply every type and prototype. It is never installed or timed, and is not a GPU.
#pragma once

#include <cstddef>
#include <functional>
#include <mutex>

#include <driver_types.h>

namespace stand_in {

constexpr int kWarpThreads = 32;
constexpr std::size_t kMostSharedBytes = std::size_t{227} * 1024;

/// The module built so has 132 multiprocessors, fuses multiplications with additions, and sums each matrix
/// product in an order that depends on its shape.
#ifdef STAND_IN_LIKE_AN_H100
constexpr bool kIsLikeAnH100 = true;
#else
constexpr bool kIsLikeAnH100 = false;
#endif

/// Prints "stand-in: WHY" and aborts.
[[noreturn]] void die(const char* why);

/// Host threads take turns: one holds this for a single call, and while it has DeviceAccess.
std::recursive_mutex& turn();

// ---- device.cpp

long number_in_environment(const char* name, long fallback);
int current_card();
/// Returns the error, which stays this thread's last one until cudaGetLastError takes it.
cudaError_t failing(cudaError_t error);

struct Counts {
  long host_waits = 0;
  long kernel_launches = 0;
  long graph_launches = 0;
  /// Kernels and cuBLAS calls that ran, those inside graphs included.
  long kernels = 0;
  long handles = 0;
  /// Of device or pinned memory, from the driver. A request that a pool can meet is none.
  long allocations = 0;
  long pool_requests = 0;
  long bytes_to_host = 0;
  long bytes_to_device = 0;
  /// In one launch.
  long most_blocks = 0;
};
Counts& counts();

// ---- threads.cpp

/// The order of blocks, warps and lanes. It starts as SNMF_STAND_IN_ORDER says: forward, reverse or shuffle.
enum class Order { kForward, kReverse, kShuffle };
void set_order(Order order);

/// Where in the source a barrier stands.
struct Site {
  const char* file;
  int line;
};

void block_barrier(Site site);
/// A barrier that tells whether `holds` is true in every thread of the block.
bool block_vote(Site site, bool holds);

/// Waits for the warp, and returns every lane's `value`. `finish`, if not null, may first combine them in
/// place.
const void* warp_exchange(Site site, const void* value, std::size_t bytes, void (*finish)(void*));

struct Grid {
  unsigned blocks;
  unsigned threads;
  std::size_t shared_bytes;
};
void run_grid(Grid grid, const std::function<void()>& kernel);

// ---- memory.cpp

bool is_on_device(const void* memory, std::size_t bytes);

/// Device memory can be touched only while one of these lives.
struct DeviceAccess {
  DeviceAccess();
  DeviceAccess(const DeviceAccess& /*other*/) : DeviceAccess() {}
  DeviceAccess& operator=(const DeviceAccess&) = default;
  ~DeviceAccess();
};

// ---- streams.cpp

/// Work runs only when the host waits for it, so that a missing wait shows.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);
void wait_for(cudaStream_t stream);
/// As cudaFree and cublasDestroy do. It invalidates the captures that other threads have under way on that
/// card.
void wait_for_card(int card);
int card_of(cudaStream_t stream);
/// Whether this thread is.
bool is_capturing();

}  // namespace stand_in
