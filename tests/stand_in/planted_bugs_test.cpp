// Each test plants one kind of CUDA bug, and checks that the stand-in catches it. Built with sanitizers.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "kernels/cuda/blas.cuh"

namespace snmf::kernels::gpu {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr unsigned kThreads = 128;
constexpr std::size_t kShared = kThreads * sizeof(float);

enum class Bug {
  kNone,
  kNoBarrierBeforeRead,
  kNoBarrierBeforeRewrite,
  kNoWarpSync,
  kSkippedBarrier,
  kTwoBarrierSites,
  kLaneLeavesEarly,
  kGlobalOverrun,
  kSharedOverrun,
  kUnwrittenShared,
  kMisaligned,
};

/// Twice passes each thread's value to another through shared memory, then sums over the warp.
__global__ void pass_around(float* values, Bug bug) {
  const auto block = cg::this_thread_block();
  auto* const shared = reinterpret_cast<float*>(dynamic_shared);
  const unsigned me = threadIdx.x;
  float value = values[me];
  for (int round = 0; round < 2; ++round) {
    if (bug != Bug::kUnwrittenShared || me != 0)
      shared[me + (bug == Bug::kSharedOverrun ? 1 : 0)] = value + 1;
    if (bug == Bug::kTwoBarrierSites && me < 64) {  // NOLINT(bugprone-branch-clone): that is the bug
      block.sync();
    } else if (bug != Bug::kNoBarrierBeforeRead && (bug != Bug::kSkippedBarrier || me < 64 || round == 0)) {
      block.sync();
    }
    value = shared[(me + 40) % kThreads];
    if (bug == Bug::kSkippedBarrier && round == 1) return;
    if (bug != Bug::kNoBarrierBeforeRewrite) block.sync();
  }
  block.sync();
  shared[me] = 2 * value;
  if (bug != Bug::kNoWarpSync) this_warp().sync();
  value = shared[me ^ 1];
  if (bug == Bug::kLaneLeavesEarly && me == 5) return;
  if (bug == Bug::kMisaligned) *reinterpret_cast<float4*>(values + 1) = {};
  values[me + (bug == Bug::kGlobalOverrun ? 1 : 0)] = static_cast<float>(warp_total(value));
}

class PlantedBug : public testing::Test {
 protected:
  PlantedBug() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  void start(Bug bug, LaunchShape shape = {1, kThreads, kShared}) {
    const std::vector<float> ones(kThreads, 1);
    device.upload(values.get(), ones.data(), kThreads);
    launch(device.stream(), shape, pass_around, values.get(), bug);
  }

  bool is_right(Bug bug, stand_in::Order order = stand_in::Order::kForward) {
    stand_in::set_order(order);
    start(bug);
    std::vector<float> result(kThreads);
    device.download(result.data(), values.get(), kThreads);
    return result == std::vector<float>(kThreads, 2 * 3 * kWarpThreads);
  }

  int orders_that_catch(Bug bug) {
    int caught = 0;
    for (const auto order :
         {stand_in::Order::kForward, stand_in::Order::kReverse, stand_in::Order::kShuffle}) {
      caught += is_right(bug, order) ? 0 : 1;
    }
    return caught;
  }

  void multiply(ProductShape shape, Index a_stride, Index a_batch_stride, Index c_batch_stride) {
    const Blas blas(device);
    float* const data = values.get();
    blas.multiply<float>(CUBLAS_OP_N, shape, {data, a_stride, a_batch_stride}, {data + 32, 4, 16},
                         {data + 96, 4, c_batch_stride});
  }

  CudaDevice device{Card::at(0)};
  CudaDevice::Buffer<float> values = device.allocate<float>(kThreads);
};

TEST_F(PlantedBug, NoneLeavesTheKernelRight) { EXPECT_EQ(orders_that_catch(Bug::kNone), 0); }
TEST_F(PlantedBug, NoBarrierBeforeRead) { EXPECT_EQ(orders_that_catch(Bug::kNoBarrierBeforeRead), 3); }
TEST_F(PlantedBug, NoBarrierBeforeRewrite) { EXPECT_EQ(orders_that_catch(Bug::kNoBarrierBeforeRewrite), 3); }
TEST_F(PlantedBug, NoWarpSync) { EXPECT_EQ(orders_that_catch(Bug::kNoWarpSync), 3); }
TEST_F(PlantedBug, UnwrittenSharedMemory) { EXPECT_EQ(orders_that_catch(Bug::kUnwrittenShared), 3); }
TEST_F(PlantedBug, SkippedBarrier) { EXPECT_DEATH(is_right(Bug::kSkippedBarrier), "deadlock"); }
TEST_F(PlantedBug, TwoBarrierSites) { EXPECT_DEATH(is_right(Bug::kTwoBarrierSites), "divergent barrier"); }
TEST_F(PlantedBug, LaneLeavesEarly) { EXPECT_DEATH(is_right(Bug::kLaneLeavesEarly), "deadlock"); }
TEST_F(PlantedBug, GlobalOverrun) { EXPECT_DEATH(is_right(Bug::kGlobalOverrun), "use-after-poison"); }
TEST_F(PlantedBug, SharedOverrun) { EXPECT_DEATH(is_right(Bug::kSharedOverrun), "use-after-poison"); }
TEST_F(PlantedBug, MisalignedVectorAccess) { EXPECT_DEATH(is_right(Bug::kMisaligned), "misaligned"); }

TEST_F(PlantedBug, HostReadsDeviceMemory) { EXPECT_DEATH(std::printf("%g", *values), "SEGV"); }

TEST_F(PlantedBug, HostPointerAsArgument) {
  std::vector<float> host(kThreads);
  EXPECT_DEATH(launch(device.stream(), {1, kThreads, kShared}, pass_around, host.data(), Bug::kNone),
               "host pointer");
}

TEST_F(PlantedBug, DefaultStream) {
  EXPECT_DEATH(launch(nullptr, {1, kThreads, kShared}, pass_around, values.get(), Bug::kNone),
               "default stream");
}

TEST_F(PlantedBug, ResultReadBeforeTheWait) {
  float result = -1;
  SNMF_CUDA(cudaMemcpyAsync(&result, values.get(), sizeof result, cudaMemcpyDeviceToHost, device.stream()));
  EXPECT_EQ(result, -1);
  device.wait();
  EXPECT_EQ(result, 0);
}

TEST_F(PlantedBug, LaunchLimits) {
  const auto fails_with = [](const char* text) { return ThrowsMessage<std::runtime_error>(HasSubstr(text)); };
  EXPECT_THAT([&] { start(Bug::kNone, {1, 1056, kShared}); }, fails_with("invalid configuration"));
  EXPECT_THAT([&] { start(Bug::kNone, {0, kThreads, kShared}); }, fails_with("invalid configuration"));
  EXPECT_THAT([&] { start(Bug::kNone, {1, kThreads, 50'000}); }, fails_with("invalid argument"));
  EXPECT_NE(cudaFuncSetAttribute(pass_around, cudaFuncAttributeMaxDynamicSharedMemorySize, 240'000),
            cudaSuccess);
}

TEST_F(PlantedBug, WaitOrAllocationInsideAGraph) {
  EXPECT_DEATH(Graph(device.stream(), [&] { device.wait(); }), "during a graph's capture");
  EXPECT_THROW(Graph(device.stream(), [&] { static_cast<void>(device.allocate<float>(1)); }),
               std::runtime_error);
}

TEST_F(PlantedBug, FreeingMemoryDuringAnotherThreadsCapture) {
  void* memory = nullptr;
  SNMF_CUDA(cudaMalloc(&memory, 1));
  const auto free_elsewhere = [&] { std::thread([&] { cudaFree(memory); }).join(); };
  EXPECT_THAT([&] { Graph(device.stream(), free_elsewhere); },
              ThrowsMessage<std::runtime_error>(HasSubstr("during capture")));
  const auto use_the_pool_elsewhere = [&] {
    std::thread([&] { static_cast<void>(device.another().allocate<float>(1)); }).join();
  };
  EXPECT_NO_THROW(Graph(device.stream(), use_the_pool_elsewhere));
}

/// CUB would report it as its own.
TEST_F(PlantedBug, ErrorLeftForTheNextCall) {
  constexpr Index kTooMany = Index{1} << 40;
  void* memory = nullptr;
  EXPECT_EQ(cudaMalloc(&memory, kTooMany), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaPeekAtLastError(), cudaErrorMemoryAllocation);
  EXPECT_ANY_THROW(static_cast<void>(device.allocate<float>(kTooMany)));
  EXPECT_EQ(cudaPeekAtLastError(), cudaSuccess);
}

TEST_F(PlantedBug, GemmArguments) {
  EXPECT_NO_THROW(multiply({4, 4, 4, 2}, 4, 16, 16));
  EXPECT_THROW(multiply({4, 4, 4, 2}, 3, 16, 16), std::runtime_error);
  EXPECT_DEATH(multiply({4, 4, 4, 2}, 4, 0, 16), "stride 0");
  EXPECT_DEATH(multiply({4, 4, 4, 2}, 4, 16, 8), "outputs overlap");
  EXPECT_DEATH(multiply({4, 4, 4, 3}, 4, 16, 16), "outside its allocation");
}

}  // namespace
}  // namespace snmf::kernels::gpu
