// The fused kernels' queue: bounded launches, and cards of other sizes.
#include <gtest/gtest.h>

#include <cstdlib>

#include "host/engine/engine.hpp"
#include "kernels/cuda/cuda_device.cuh"
#include "kernels/fused/matrices.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/matrices.hpp"

namespace snmf::test {
namespace {

using kernels::gpu::Card;
using kernels::gpu::CudaDevice;

struct Ended {
  std::unique_ptr<kernels::FinishedRestarts> restarts;
  long launches;
};

Ended solved_on(Card& card, const Matrix& x, const Options& options, Index launch_instructions) {
  const auto device = std::make_shared<CudaDevice>(card);
  device->limit_launches_to(launch_instructions);
  const kernels::MatricesOn<CudaDevice> matrix(device, scale_data(x.view(), 1));
  stand_in::counts() = {};
  auto restarts = matrix.solve(problem_of(x.shape(), options), 0, options.restarts, {});
  return {std::move(restarts), stand_in::counts().kernel_launches};
}

void expect_same_bits(const Ended& a, const Ended& b, Index restarts) {
  for (Index slot = 0; slot < restarts; ++slot) {
    EXPECT_EQ(a.restarts->records()[slot].iterations, b.restarts->records()[slot].iterations);
    EXPECT_EQ(a.restarts->records()[slot].relative_error, b.restarts->records()[slot].relative_error);
    for (const kernels::Side side : {kernels::kW, kernels::kH})
      EXPECT_TRUE(all_near(a.restarts->factors(slot)[side], b.restarts->factors(slot)[side], 0)) << slot;
  }
}

TEST(RestartQueue, ARestartHasTheSameBitsWhereverItsLaunchesEnd) {
  struct Case {
    Shape shape;
    Index rank;
    Solver solver;
    Index restarts;
  };
  // In one thread's registers, with more restarts than seats and some dead components; in those of a group;
  // and by a warp and a block.
  for (const Case& each :
       {Case{{3, 7}, 4, Solver::kCoordinate, 530}, Case{{20, 7}, 3, Solver::kCoordinate, 9},
        Case{{5, 7}, 2, Solver::kHoyer, 18}, Case{{6, 130}, 2, Solver::kCoordinate, 1}}) {
    const Matrix x = random_matrix(each.shape.rows, each.shape.columns, 3);
    Options options;
    options.rank = each.rank;
    options.sparseness_h = 0.4;
    options.solver = each.solver;
    options.restarts = each.restarts;
    options.max_iter = 22;
    const Ended whole = solved_on(Card::at(0), x, options, 1'000'000);
    const Ended paused = solved_on(Card::at(0), x, options, 12'000);
    EXPECT_GE(paused.launches, whole.launches + 3);
    expect_same_bits(whole, paused, each.restarts);
  }
}

TEST(RestartQueue, ACardWithLittleSharedMemoryGivesTheSameBits) {
  // Never destroyed, as no Card is.
  static Card* const small = [] {
    setenv("SNMF_STAND_IN_SHARED_BYTES", "16384", 1);
    auto* const card = new Card(0);
    unsetenv("SNMF_STAND_IN_SHARED_BYTES");
    return card;
  }();
  const Matrix x = random_matrix(12, 140, 3);
  Options options;
  options.rank = 7;
  options.sparseness_w = 0.3;
  options.restarts = 2;
  options.max_iter = 4;
  ASSERT_LT(small->shared_bytes(), Card::at(0).shared_bytes());
  expect_same_bits(solved_on(Card::at(0), x, options, 1'000'000), solved_on(*small, x, options, 10'000), 2);
}

}  // namespace
}  // namespace snmf::test
