// What the CUDA back end asks of the host, as counted by the stand-in.
#include <gtest/gtest.h>

#include "host/engine/engine.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/blocks/passes.hpp"
#include "host/solve/byte_grids.hpp"
#include "tests/stand_in/stand_in.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/planted.hpp"

extern "C" const snmf::kernels::CudaModule snmf_cuda_module;

namespace snmf::test {
namespace {

TEST(Residency, IterationsReplayOneGraphAndTheHostWaitsOnce) {
  const kernels::Backends backends = snmf_cuda_module.backends();
  const Matrix x = random_matrix(20, 30, 1);
  const std::vector<Index> restarts{0, 1};
  for (const Solver solver : {Solver::kCoordinate, Solver::kHoyer}) {
    Options options;
    options.rank = 10;
    options.sparseness_w = 0.5;
    options.solver = solver;
    const auto run = backends.front()->open(problem_of(x.shape(), options), scale_data(x.view(), 1), 2);
    run->start(restarts, {});
    run->advance(2);
    stand_in::counts() = {};
    run->advance(5);
    EXPECT_EQ(stand_in::counts().host_waits, 1);
    EXPECT_EQ(stand_in::counts().graph_launches, 5);
    // Momentum undoes a rejected last iteration.
    EXPECT_EQ(stand_in::counts().kernel_launches, solver == Solver::kCoordinate ? 1 : 0);
  }
}

TEST(Residency, OnceUnderWayNothingIsAllocatedAndNoHandleIsMade) {
  const kernels::Backends backends = snmf_cuda_module.backends();
  const kernels::Backend& gpu = *backends.front();
  const Matrix x = random_matrix(20, 30, 1);
  const kernels::ScaledData data = scale_data(x.view(), 1);
  Options options;
  options.rank = 3;
  options.max_iter = 2;
  const kernels::Problem problem = problem_of(x.shape(), options);
  const auto work = [&] {
    const auto run = gpu.open(problem, data, 1);
    run->start(std::array<Index, 1>{0}, {});
    run->advance(2);
    EXPECT_EQ(gpu.solve_together(std::array{kernels::FusedPart{problem, nullptr, &data, 1, 0, 4}}).size(), 1);
  };
  work();
  stand_in::counts() = {};
  work();
  EXPECT_GT(stand_in::counts().pool_requests, 0);
  EXPECT_EQ(stand_in::counts().allocations, 0);
  EXPECT_EQ(stand_in::counts().handles, 0);
}

TEST(Residency, BlocksTakeXOnceAndAPassMovesNoFactor) {
  const kernels::Backends backends = snmf_cuda_module.backends();
  const Matrix x = mapped(random_matrix(200, 120, 1), [](double value) { return std::floor(255 * value); });
  const std::vector<std::uint8_t> bytes(x.values().begin(), x.values().end());
  const kernels::ScaledData data = scale_data(MatrixView::column_major(bytes.data(), x.shape()), 1);
  Options options;
  options.rank = 3;
  options.path = Path::kBlocks;
  Subsample half;
  for (Index j = 0; j < x.columns(); j += 2) half.columns.push_back(j), half.scales.push_back(1 + j % 3);
  const auto misfits_on = [&](const kernels::Backend& backend) {
    const Placement placement = place_on(backend, data.x.size(), options);
    const auto blocks = sample_blocks(placement, data);
    Vector misfits;
    for (const Subsample& rung : {half, Subsample{}, half}) {
      Climb climb{.basis = kernels::Basis::from(random_matrix(200, 3, 2), 0, placement.problem)};
      blocks->begin(rung, {});
      Passes passes(placement, data, *blocks, climb, 1, true);
      stand_in::counts() = {};
      passes.run(true);
      EXPECT_LT(stand_in::counts().bytes_to_device, (misfits.empty() ? 1.2 : 0.2) * x.shape().cells());
      stand_in::counts() = {};
      misfits.push_back(passes.run(true).misfit);
      EXPECT_LT(stand_in::counts().bytes_to_host + stand_in::counts().bytes_to_device, 500);
    }
    return misfits;
  };
  const Vector on_card = misfits_on(*backends.front());
  EXPECT_EQ(on_card[2], on_card[0]);
  EXPECT_TRUE(all_near(on_card, misfits_on(*cpus().front()), 1e-4));
}

TEST(Residency, ProcessesThatShareACardDivideItsMemory) {
  const kernels::Backends backends = snmf_cuda_module.backends();
  Resources shared;
  shared.gpu = 0;
  shared.processes = 4;
  EXPECT_EQ(free_bytes_on(*backends.front(), shared), backends.front()->free_bytes().value_or(0) / 4);
}

/// Short kernels cost by their number, so the number is held here.
TEST(Residency, AnIterationAtRank49RunsAtMostTwentyKernels) {
  const kernels::Backends backends = snmf_cuda_module.backends();
  const auto kernels_on = [&](Shape shape) {
    Matrix x = random_matrix(shape.rows, shape.columns, 1);
    std::ranges::transform(x.values(), x.data(), [](double value) { return std::floor(255 * value); });
    Options options;
    options.rank = 49;
    options.sparseness_w = 0.5;
    const auto run = backends.front()->open(problem_of(x.shape(), options),
                                            with_byte_grids(scale_data(x.view(), 1), 49, 1), 1);
    run->start(std::array<Index, 1>{0}, {});
    run->advance(2);
    stand_in::counts() = {};
    run->advance(1);
    // The last one ends the `advance`.
    return stand_in::counts().kernels - 1;
  };
  // Each side has one to ready it, G, the product and its sum. Then come one free sweep, the exact one that
  // is skipped, three lagged ones with their projections, and three to measure the loss. H's G has segments.
  EXPECT_EQ(kernels_on({128, 2400}), 20);
  // A small matrix needs no sums, and has its exact sweeps in one.
  EXPECT_EQ(kernels_on({20, 200}), 11);
}

}  // namespace
}  // namespace snmf::test
