// Cards with an H100's launch limits, each thread's current card and last error, and the counts of calls.
#include <cuda_runtime.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>
#include <utility>

namespace stand_in {
namespace {

constexpr std::size_t kSharedWithoutAsking = std::size_t{48} * 1024;
/// By card and kernel.
std::map<std::pair<int, const void*>, std::size_t> shared_asked_for;
std::set<int> cards_launched_on;
thread_local int thread_card = 0;
thread_local cudaError_t last_error = cudaSuccess;

int card_count() { return static_cast<int>(number_in_environment("SNMF_STAND_IN_CARDS", 1)); }

const struct CountsAtExit {
  ~CountsAtExit() {
    const char* const path = std::getenv("SNMF_STAND_IN_COUNTS");
    std::FILE* const file = path == nullptr ? nullptr : std::fopen(path, "w");
    if (file == nullptr) return;
    const Counts& all = counts();
    std::fprintf(
        file,
        R"({"handles": %ld, "allocations": %ld, "pool_requests": %ld, "launches": %ld, "host_waits": %ld, )"
        R"("kernels": %ld, "most_blocks": %ld, "bytes_to_host": %ld, "cards": %zu})"
        "\n",
        all.handles, all.allocations, all.pool_requests, all.kernel_launches + all.graph_launches,
        all.host_waits, all.kernels, all.most_blocks, all.bytes_to_host, cards_launched_on.size());
    std::fclose(file);
  }
} counts_at_exit;

}  // namespace

long number_in_environment(const char* name, long fallback) {
  const char* const text = std::getenv(name);
  return text == nullptr ? fallback : std::atol(text);
}

Counts& counts() {
  static Counts so_far;
  return so_far;
}

int current_card() { return thread_card; }

cudaError_t failing(cudaError_t error) { return last_error = error; }

cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel, std::function<void()> call) {
  const std::lock_guard lock(stand_in::turn());
  const dim3 blocks = config.gridDim;
  const dim3 threads = config.blockDim;
  if (blocks.y * blocks.z * threads.y * threads.z != 1) die("only one-dimensional launches are written");
  if (card_of(config.stream) != thread_card) return failing(cudaErrorInvalidResourceHandle);
  if (thread_card == number_in_environment("SNMF_STAND_IN_OLD_CARD", -1))
    return failing(cudaErrorNoKernelImageForDevice);
  if (blocks.x == 0 || blocks.x > INT_MAX || threads.x == 0 || threads.x > 1024)
    return failing(cudaErrorInvalidConfiguration);
  const auto asked = shared_asked_for.find({thread_card, kernel});
  if (config.dynamicSmemBytes > (asked == shared_asked_for.end() ? kSharedWithoutAsking : asked->second))
    return failing(cudaErrorInvalidValue);
  ++counts().kernel_launches;
  counts().most_blocks = std::max<long>(counts().most_blocks, blocks.x);
  cards_launched_on.insert(thread_card);
  return enqueue(config.stream,
                 [grid = Grid{blocks.x, threads.x, config.dynamicSmemBytes}, call = std::move(call)] {
                   ++counts().kernels;
                   run_grid(grid, call);
                 });
}

}  // namespace stand_in

using stand_in::failing;

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  const std::lock_guard lock(stand_in::turn());
  const auto bytes = static_cast<std::size_t>(value);
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize || bytes > stand_in::kMostSharedBytes)
    return failing(cudaErrorInvalidValue);
  stand_in::shared_asked_for[{stand_in::thread_card, kernel}] = bytes;
  return cudaSuccess;
}

/// As if every kernel took all of a thread's registers.
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* /*kernel*/, int threads,
                                                          std::size_t shared_bytes) {
  constexpr int kMostThreads = 256;
  *blocks =
      std::min(kMostThreads / threads, static_cast<int>(stand_in::kMostSharedBytes / (shared_bytes + 1)));
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = stand_in::card_count();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int number) {
  if (number < 0 || number >= stand_in::card_count()) return failing(cudaErrorInvalidDevice);
  stand_in::thread_card = number;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int number) {
  if (number < 0 || number >= stand_in::card_count()) return failing(cudaErrorInvalidDevice);
  *properties = {};
  std::snprintf(properties->name, sizeof properties->name, "CPU stand-in for tests, not a GPU");
  properties->major = 9;
  // With so few, small tests reach every kernel.
  properties->multiProcessorCount = stand_in::kIsLikeAnH100 ? 132 : 2;
  properties->sharedMemPerBlockOptin =
      stand_in::number_in_environment("SNMF_STAND_IN_SHARED_BYTES", stand_in::kMostSharedBytes);
  return cudaSuccess;
}

cudaError_t cudaPeekAtLastError() { return stand_in::last_error; }

cudaError_t cudaGetLastError() { return std::exchange(stand_in::last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaErrorInvalidConfiguration:
      return "invalid configuration argument";
    case cudaErrorInvalidValue:
      return "invalid argument";
    case cudaErrorInvalidResourceHandle:
      return "invalid resource handle";
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorNoKernelImageForDevice:
      return "no kernel image is available for execution on the device";
    case cudaErrorStreamCaptureUnsupported:
      return "operation not permitted when stream is capturing";
    case cudaErrorStreamCaptureInvalidated:
      return "operation failed due to a previous error during capture";
    default:
      return "another error";
  }
}
