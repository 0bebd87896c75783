// Runs a block's threads as fibers. Each warp runs as far ahead as it may: the worst case for a missing
// barrier.
#include <cuda_runtime.h>
#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <array>
#include <boost/context/detail/fcontext.hpp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <string_view>
#include <vector>

alignas(16) unsigned char dynamic_shared[stand_in::kMostSharedBytes];

namespace stand_in {
namespace {

namespace context = boost::context::detail;

constexpr int kMostThreads = 1024;
/// The odd cache line keeps the stacks' tops out of each other's cache sets.
constexpr std::size_t kStackBytes = std::size_t{128} * 1024 + 64;

struct Barrier {
  unsigned arrived = 0;
  unsigned long round = 0;
  Site site{};
  /// Two sets, as a lane may enter the next round before another has read this one.
  alignas(16) std::array<std::array<char, std::size_t{32} * kWarpThreads>, 2> values{};
};

struct Fiber {
  context::fcontext_t context = nullptr;
  bool done = false;
  const Barrier* waits_at = nullptr;
  unsigned long waits_in_round = 0;

  [[nodiscard]] bool can_run() const {
    return !done && (waits_at == nullptr || waits_at->round != waits_in_round);
  }
};

Order order_from_environment() noexcept {
  const char* const set = std::getenv("SNMF_STAND_IN_ORDER");
  const std::string_view name = set == nullptr ? "forward" : set;
  if (name == "reverse") return Order::kReverse;
  if (name == "shuffle") return Order::kShuffle;
  if (name != "forward") die("SNMF_STAND_IN_ORDER must be forward, reverse or shuffle");
  return Order::kForward;
}

Order thread_order = order_from_environment();
std::array<Fiber, kMostThreads> fibers;
alignas(64) char stacks[kMostThreads][kStackBytes];
Barrier block_gate;
std::array<Barrier, kMostThreads / kWarpThreads> warp_gates;
const std::function<void()>* running_kernel = nullptr;
context::fcontext_t scheduler = nullptr;
const void* scheduler_stack = nullptr;
std::size_t scheduler_stack_bytes = 0;

context::fcontext_t jump(context::fcontext_t to, [[maybe_unused]] const void* stack,
                         [[maybe_unused]] std::size_t bytes) {
#ifdef __SANITIZE_ADDRESS__
  void* fake_stack = nullptr;
  __sanitizer_start_switch_fiber(fibers[threadIdx.x].done ? nullptr : &fake_stack, stack, bytes);
  const context::fcontext_t from = context::jump_fcontext(to, nullptr).fctx;
  __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
  return from;
#else
  return context::jump_fcontext(to, nullptr).fctx;
#endif
}

void yield() { scheduler = jump(scheduler, scheduler_stack, scheduler_stack_bytes); }

void fiber_main(context::transfer_t from) {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(nullptr, &scheduler_stack, &scheduler_stack_bytes);
#endif
  scheduler = from.fctx;
  (*running_kernel)();
  fibers[threadIdx.x].done = true;
  yield();
}

std::vector<unsigned> arranged(unsigned count) {
  static std::minstd_rand random(1);
  std::vector<unsigned> items(count);
  std::iota(items.begin(), items.end(), 0);
  if (thread_order == Order::kReverse) std::reverse(items.begin(), items.end());
  if (thread_order == Order::kShuffle) std::shuffle(items.begin(), items.end(), random);
  return items;
}

/// Returns whether any lane ran.
bool run_warp(unsigned warp) {
  const std::vector<unsigned> lanes = arranged(kWarpThreads);
  for (bool any = false;; any = true) {
    bool moved = false;
    for (const unsigned lane : lanes) {
      const unsigned thread = warp * kWarpThreads + lane;
      if (thread >= blockDim.x || !fibers[thread].can_run()) continue;
      threadIdx.x = thread;
      fibers[thread].context = jump(fibers[thread].context, stacks[thread], kStackBytes);
      moved = true;
    }
    if (!moved) return any;
  }
}

void run_block() {
  for (unsigned thread = 0; thread < blockDim.x; ++thread) {
    // A fiber never returns from its first frames, so the sanitizer's marks on them are still there.
    constexpr std::size_t kFirstFrames = 4096;
    ASAN_UNPOISON_MEMORY_REGION(stacks[thread] + kStackBytes - kFirstFrames, kFirstFrames);
    fibers[thread] = {context::make_fcontext(stacks[thread] + kStackBytes, kStackBytes, fiber_main)};
  }
  for (bool moved = true; moved;) {
    moved = false;
    for (const unsigned warp : arranged((blockDim.x + kWarpThreads - 1) / kWarpThreads))
      moved |= run_warp(warp);
  }
  if (!std::all_of(fibers.begin(), fibers.begin() + blockDim.x,
                   [](const Fiber& fiber) { return fiber.done; })) {
    die("deadlock: not every thread reached a barrier or a warp's collective");
  }
}

void arrive(Barrier& barrier, unsigned members, Site site, void (*finish)(void*)) {
  if (barrier.arrived > 0 && (barrier.site.line != site.line || barrier.site.file != site.file)) {
    die("divergent barrier: threads wait at different lines");
  }
  barrier.site = site;
  fibers[threadIdx.x].waits_at = &barrier;
  fibers[threadIdx.x].waits_in_round = barrier.round;
  if (++barrier.arrived == members) {
    if (finish != nullptr) finish(barrier.values[barrier.round % 2].data());
    barrier.arrived = 0;
    ++barrier.round;
  }
  yield();
}

}  // namespace

void die(const char* why) {
  std::fprintf(stderr, "stand-in: %s (block %u, thread %u)\n", why, blockIdx.x, threadIdx.x);
  std::abort();
}

void set_order(Order order) { thread_order = order; }

void block_barrier(Site site) { arrive(block_gate, blockDim.x, site, nullptr); }

bool block_vote(Site site, bool holds) {
  auto& votes = block_gate.values[block_gate.round % 2];
  votes[threadIdx.x] = holds ? 1 : 0;
  block_barrier(site);
  return std::count(votes.begin(), votes.begin() + blockDim.x, 1) == blockDim.x;
}

const void* warp_exchange(Site site, const void* value, std::size_t bytes, void (*finish)(void*)) {
  Barrier& barrier = warp_gates[threadIdx.x / kWarpThreads];
  char* const values = barrier.values[barrier.round % 2].data();
  if (bytes > 0) std::memcpy(values + threadIdx.x % kWarpThreads * bytes, value, bytes);
  arrive(barrier, kWarpThreads, site, finish);
  return values;
}

void run_grid(Grid grid, const std::function<void()>& kernel) {
  gridDim = grid.blocks;
  blockDim = grid.threads;
  running_kernel = &kernel;
  ASAN_POISON_MEMORY_REGION(dynamic_shared + grid.shared_bytes, kMostSharedBytes - grid.shared_bytes);
  for (const unsigned block : arranged(grid.blocks)) {
    blockIdx.x = block;
    std::memset(dynamic_shared, 0xff, grid.shared_bytes);  // NaN
    run_block();
  }
  ASAN_UNPOISON_MEMORY_REGION(dynamic_shared, kMostSharedBytes);
}

}  // namespace stand_in
