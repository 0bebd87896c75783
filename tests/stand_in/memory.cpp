// Device memory: pages that the host cannot touch, filled with NaN, with a poisoned margin on each side.
#include <cuda_runtime.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <utility>
#include <vector>

/// Each request still gets pages of its own, so that overruns show. The pool only keeps the accounts.
struct CUmemPoolHandle_st {
  int card = 0;
  std::size_t used = 0;
  std::size_t reserved = 0;
  /// Freed on a stream that has not yet got that far.
  std::size_t being_freed = 0;
  bool keeps_memory = false;
};

namespace stand_in {
namespace {

constexpr std::size_t kMargin = 4096;
constexpr std::size_t kPoolGrowth = std::size_t{2} << 20;

struct Allocation {
  std::size_t bytes;
  int card;
  cudaMemPool_t pool;
};

/// Never destroyed, since the module keeps memory until the process ends.
struct Memory {
  std::map<char*, Allocation, std::less<>> allocations;
  /// By card.
  std::map<int, std::size_t> taken;
  std::map<const char*, std::size_t> pinned;
};
Memory& memory() {
  static auto* const all = new Memory;
  return *all;
}

int open_accesses = 0;

std::size_t total_bytes() { return number_in_environment("SNMF_STAND_IN_BYTES", long{4} << 30); }

void protect_all(int protection) {
  for (const auto& [start, allocation] : memory().allocations) mprotect(start, allocation.bytes, protection);
}

const Allocation* allocation_of(const void* pointer, std::size_t bytes) {
  const auto* const start = static_cast<const char*>(pointer);
  auto after = memory().allocations.upper_bound(start);
  if (after == memory().allocations.begin()) return nullptr;
  --after;
  return start + bytes <= after->first + after->second.bytes ? &after->second : nullptr;
}

/// What the driver does for cudaMalloc, or for a pool that has to grow.
bool take(int card, std::size_t bytes) {
  if (bytes > total_bytes() - memory().taken[card]) return false;
  memory().taken[card] += bytes;
  ++counts().allocations;
  return true;
}

void* map_pages(Allocation allocation) {
  const std::size_t bytes = allocation.bytes;
  void* const pages = mmap(nullptr, bytes + 2 * kMargin, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) die("the host has no memory left");
  char* const start = static_cast<char*>(pages) + kMargin;
  mprotect(start, bytes, PROT_READ | PROT_WRITE);
  std::memset(start, 0xff, bytes);
  if (open_accesses == 0) mprotect(start, bytes, PROT_NONE);
  ASAN_POISON_MEMORY_REGION(start + bytes, kMargin);
  memory().allocations[start] = allocation;
  return start;
}

void unmap_pages(void* pointer) {
  const auto freed = memory().allocations.extract(static_cast<char*>(pointer));
  if (!freed) die("memory was freed twice");
  ASAN_UNPOISON_MEMORY_REGION(freed.key() + freed.mapped().bytes, kMargin);
  munmap(freed.key() - kMargin, freed.mapped().bytes + 2 * kMargin);
}

bool is_pinned(const void* pointer, std::size_t bytes) {
  const auto* const start = static_cast<const char*>(pointer);
  auto after = memory().pinned.upper_bound(start);
  return after != memory().pinned.begin() && (--after, start + bytes <= after->first + after->second);
}

}  // namespace

bool is_on_device(const void* pointer, std::size_t bytes) {
  const std::lock_guard lock(turn());
  const Allocation* const allocation = allocation_of(pointer, bytes);
  if (allocation != nullptr && allocation->card != current_card()) die("another card's memory was used");
  return allocation != nullptr;
}

DeviceAccess::DeviceAccess() {
  turn().lock();
  if (open_accesses++ == 0) protect_all(PROT_READ | PROT_WRITE);
}

DeviceAccess::~DeviceAccess() {
  if (--open_accesses == 0) protect_all(PROT_NONE);
  turn().unlock();
}

}  // namespace stand_in

using stand_in::current_card;
using stand_in::failing;
using stand_in::is_on_device;
using stand_in::memory;

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const std::lock_guard lock(stand_in::turn());
  *total = stand_in::total_bytes();
  *free = *total - memory().taken[current_card()];
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  const std::lock_guard lock(stand_in::turn());
  if (stand_in::is_capturing()) return failing(cudaErrorStreamCaptureUnsupported);
  if (!stand_in::take(current_card(), bytes)) return failing(cudaErrorMemoryAllocation);
  *pointer = stand_in::map_pages({bytes, current_card(), nullptr});
  return cudaSuccess;
}

cudaError_t cudaFree(void* pointer) {
  const std::lock_guard lock(stand_in::turn());
  const stand_in::Allocation* const found = stand_in::allocation_of(pointer, 0);
  if (found == nullptr) return pointer == nullptr ? cudaSuccess : failing(cudaErrorInvalidValue);
  const stand_in::Allocation allocation = *found;
  stand_in::wait_for_card(allocation.card);
  memory().taken[allocation.card] -= allocation.bytes;
  stand_in::unmap_pages(pointer);
  return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  if (stand_in::number_in_environment("SNMF_STAND_IN_NO_POOLS", 0) != 0)
    return failing(cudaErrorNotSupported);
  if (properties->allocType != cudaMemAllocationTypePinned ||
      properties->location.type != cudaMemLocationTypeDevice)
    return failing(cudaErrorInvalidValue);
  *pool = new CUmemPoolHandle_st{properties->location.id};
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  if (attribute != cudaMemPoolAttrReleaseThreshold) return failing(cudaErrorInvalidValue);
  pool->keeps_memory = *static_cast<std::uint64_t*>(value) >= stand_in::total_bytes();
  return cudaSuccess;
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  const std::lock_guard lock(stand_in::turn());
  if (attribute != cudaMemPoolAttrUsedMemCurrent && attribute != cudaMemPoolAttrReservedMemCurrent)
    return failing(cudaErrorInvalidValue);
  *static_cast<std::uint64_t*>(value) =
      attribute == cudaMemPoolAttrUsedMemCurrent ? pool->used : pool->reserved;
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  const std::lock_guard lock(stand_in::turn());
  // The real one would give the memory to the graph, which nothing here means to do.
  if (stand_in::is_capturing()) return failing(cudaErrorStreamCaptureUnsupported);
  if (stand_in::card_of(stream) != pool->card) stand_in::die("another card's memory was used");
  ++stand_in::counts().pool_requests;
  if (pool->used + bytes > pool->reserved) {
    const std::size_t growth =
        ((pool->used + bytes - pool->reserved) / stand_in::kPoolGrowth + 1) * stand_in::kPoolGrowth;
    if (!stand_in::take(pool->card, growth)) return failing(cudaErrorMemoryAllocation);
    pool->reserved += growth;
  }
  pool->used += bytes;
  *pointer = stand_in::map_pages({bytes, pool->card, pool});
  return cudaSuccess;
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  const std::lock_guard lock(stand_in::turn());
  const stand_in::Allocation* const allocation = stand_in::allocation_of(pointer, 0);
  if (allocation == nullptr || allocation->pool == nullptr) return failing(cudaErrorInvalidValue);
  if (stand_in::is_capturing()) stand_in::die("memory was freed during a graph's capture");
  CUmemPoolHandle_st& pool = *allocation->pool;
  pool.used -= allocation->bytes;
  if (!pool.keeps_memory) memory().taken[pool.card] -= std::exchange(pool.reserved, pool.used) - pool.used;
  pool.being_freed += allocation->bytes;
  return stand_in::enqueue(stream, [pointer, &pool, bytes = allocation->bytes] {
    pool.being_freed -= bytes;
    stand_in::unmap_pages(pointer);
  });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t kept_bytes) {
  const std::lock_guard lock(stand_in::turn());
  const std::size_t kept = std::min(pool->reserved, std::max(kept_bytes, pool->used + pool->being_freed));
  memory().taken[pool->card] -= pool->reserved - kept;
  pool->reserved = kept;
  return cudaSuccess;
}

/// What another library in the process would find taken of the first card. Tests look it up in the module.
extern "C" __attribute__((visibility("default"))) std::size_t stand_in_taken_bytes() {
  const std::lock_guard lock(stand_in::turn());
  return memory().taken[0];
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  const std::lock_guard lock(stand_in::turn());
  ++stand_in::counts().allocations;
  *pointer = std::malloc(bytes);
  memory().pinned[static_cast<char*>(*pointer)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* pointer, int value, size_t bytes, cudaStream_t stream) {
  if (!is_on_device(pointer, bytes)) return failing(cudaErrorInvalidValue);
  return stand_in::enqueue(stream, [=] { std::memset(pointer, value, bytes); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const std::lock_guard lock(stand_in::turn());
  const bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  const bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  if (is_on_device(to, bytes) != to_device || is_on_device(from, bytes) != from_device)
    return failing(cudaErrorInvalidValue);
  if (!to_device) stand_in::counts().bytes_to_host += static_cast<long>(bytes);
  if (kind == cudaMemcpyHostToDevice) stand_in::counts().bytes_to_device += static_cast<long>(bytes);
  // The real one blocks on a copy into pageable memory. Here that is counted, but the copy still needs its
  // wait.
  if (!to_device && !stand_in::is_pinned(to, bytes)) ++stand_in::counts().host_waits;
  return stand_in::enqueue(stream, [=] { std::memcpy(to, from, bytes); });
}
