// What only the fused path does: several instances in a batch, and the paper's simulation.
#include "tests/support/on_backend.hpp"
#include "tests/support/recipe.hpp"

namespace snmf::test {
namespace {

using kernels::Generator;
using kernels::kH;
using kernels::kW;

SNMF_ON_EVERY_BACKEND(Fused, Path::kFused);

TEST_P(Fused, ARestartHasTheSameBitsAloneAndAmongOtherInstances) {
  // Sparseness 1 and a rank above the data's send some lanes to the general projection, and kill components.
  for (const Solver solver : {Solver::kCoordinate, Solver::kHoyer}) {
    for (const std::optional<double> sparseness_h : {std::optional<double>{}, {0.4}, {1.0}}) {
      Options options = options_for(4, {}, sparseness_h);
      options.solver = solver;
      options.momentum = sparseness_h != 1.0;
      options.max_iter = 150;
      kernels::Problem problem = problem_of({5, 9}, options);
      const auto together = backend().plant(recipe_for({5, 9}, 2), 0, 7, 2)->solve(problem, 0, 11, {});
      for (const Index slot : {0, 17, 40, 76}) {
        problem.instance = slot / 11;
        const auto alone =
            backend().plant(recipe_for({5, 9}, 2), slot / 11, 1, 1)->solve(problem, slot % 11, 1, {});
        EXPECT_EQ(together->records()[slot].restart, slot % 11);
        EXPECT_EQ(together->records()[slot].iterations, alone->records()[0].iterations);
        EXPECT_TRUE(all_near(together->factors(slot)[kH], alone->factors(0)[kH], 0));
      }
    }
  }
}

TEST_P(Fused, UnlikePartsHaveTheSameBitsTogetherAndAlone) {
  // On a GPU, the first two shapes are held in registers of different tiles, and warps take the third.
  std::vector<kernels::Recipe> recipes{recipe_for({4, 6}, 2), recipe_for({10, 50}, 4),
                                       recipe_for({20, 24}, 5), recipe_for({40, 9}, 3)};
  std::vector<kernels::FusedPart> parts;
  for (const kernels::Recipe& recipe : recipes) {
    Options options = options_for(recipe.rank, {}, 0.4);
    options.max_iter = 12;
    parts.push_back({problem_of(recipe.shape, options), &recipe, nullptr, 2, 0, 3});
    // The second part leaves slots on the device, so the others' results are not neighbours there.
    if (parts.size() == 2) parts.back().most_fetched = 4;
  }
  const auto together = backend().solve_together(parts);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i].problem.instance = 1;
    const auto matrix = backend().plant(recipes[i], 1, 1, 1);
    const auto alone = matrix->solve(parts[i].problem, 0, 3, {});
    EXPECT_TRUE(all_near(together[i].instances[1].x, matrix->instance(0).x, 0));
    EXPECT_EQ(together[i].finished->records()[3].relative_error, alone->records()[0].relative_error);
    EXPECT_TRUE(all_near(together[i].finished->factors(3)[kH], alone->factors(0)[kH], 0));
    EXPECT_TRUE(all_near(together[i].finished->factors(5)[kH], alone->factors(2)[kH], 0));
  }
}

TEST_P(Fused, MomentumTakesTheReferencesSteps) {
  // On a GPU the first three are held in registers, a warp takes the fourth, and a block the last, which on a
  // CPU is too large for a lane.
  for (const Shape shape : {Shape{4, 7}, Shape{11, 50}, Shape{50, 11}, Shape{18, 21}, Shape{60, 140}}) {
    const Matrix x = random_matrix(shape.rows, shape.columns, 1);
    const auto held = backend().hold(scale_data_by(x.view(), 0, 1), 1);
    for (Options options :
         {options_for(3), options_for(3, 0.4), options_for(3, {}, 0.3), options_for(3, 0.35, 0.25)}) {
      options.momentum = true;
      const auto after = [&](Index iterations) {
        options.max_iter = iterations;
        return held->solve(problem_of(shape, options), 0, 1, {})->factors(0);
      };
      const kernels::Factors start = after(0);
      reference::Model expected{start[kW], start[kH].transposed(), options.sparseness_w,
                                options.sparseness_h};
      reference::Model previous = expected;
      int streak = -1;
      for (int step = 0; step < 6; ++step) reference::momentum_iteration(x, expected, previous, streak);
      const kernels::Factors factors = after(6);
      EXPECT_TRUE(all_near(reference::product(factors[kW], factors[kH].transposed()),
                           reference::product(expected.w, expected.h), by_precision(1e-4, 1e-11)))
          << shape.rows << " rows, s_W " << options.sparseness_w.value_or(-1) << ", s_H "
          << options.sparseness_h.value_or(-1);
      EXPECT_GT(streak, 1) << "no step had momentum";
    }
  }
}

TEST_P(Fused, ABrokenRestartFailsAndHarmsNoOtherNorTheNextInItsLane) {
  const Matrix x = random_matrix(5, 6, 4);
  kernels::Factors broken{random_matrix(5, 2, 1), random_matrix(6, 2, 2)};
  broken[kW](3, 1) = std::nan("");
  for (const Solver solver : {Solver::kCoordinate, Solver::kHoyer}) {
    Options options = options_for(2, {}, 0.3);
    options.solver = solver;
    options.max_iter = 20;
    const auto matrix = backend().hold(scale_data(x.view(), 1), 1);
    const auto ended = matrix->solve(problem_of(x.shape(), options), 0, 600, {&broken, 1});
    const auto sound = matrix->solve(problem_of(x.shape(), options), 0, 600, {});
    EXPECT_EQ(ended->records()[0].status, Status::kFailed);
    for (Index slot = 1; slot < 600; ++slot)
      ASSERT_EQ(ended->records()[slot].relative_error, sound->records()[slot].relative_error);
  }
}

TEST_P(Fused, SimulatesAsTheBaselineDoes) {
  for (const Index rank : {2, 3, 4}) {
    const auto here = backend().simulate({rank, 10, 3}, 100, 3000, 2);
    const auto expected = cpus().back()->simulate({rank, 10, 3}, 100, 3000, 1);
    ASSERT_EQ(here.size(), expected.size());
    ASSERT_FALSE(here.empty());
    for (std::size_t i = 0; i < here.size(); ++i) {
      EXPECT_EQ(here[i].draw, expected[i].draw);
      EXPECT_NEAR(here[i].delta, expected[i].delta, 1e-9);
      EXPECT_NEAR(here[i].rho, expected[i].rho, 1e-12);
    }
  }
}

TEST(Simulation, AgreesWithPlainLoopsOnOtherRandomNumbers) {
  constexpr Index kDraws = 100'000;
  std::mt19937 random(5);
  const auto uniform = [&](Index rows, Index columns) {
    Matrix values(rows, columns);
    std::generate_n(values.data(), rows * columns, [&] { return std::uniform_real_distribution()(random); });
    return values;
  };
  std::array<double, 3> expected{};
  for (Index draw = 0; draw < kDraws; ++draw) {
    const Matrix w = uniform(2, 2);
    const Matrix v = uniform(2, 2);
    const Matrix h = uniform(2, 10);
    const Matrix inverse = times(matrix({{v(1, 1), -v(0, 1)}, {-v(1, 0), v(0, 0)}}),
                                 1 / (v(0, 0) * v(1, 1) - v(0, 1) * v(1, 0)));
    const Matrix other = reference::product(inverse, reference::product(w, h));
    if (std::ranges::min(other.values()) < 0) continue;
    const std::array rows{reference::column(h.transposed(), 0), reference::column(h.transposed(), 1),
                          reference::column(other.transposed(), 0), reference::column(other.transposed(), 1)};
    double mean = 0;
    double delta = 0;
    for (const Vector& row : rows) mean += reference::sparseness(row) / 4;
    for (const Vector& row : rows) delta = std::max(delta, std::abs(reference::sparseness(row) - mean));
    const double cosine = reference::dot(rows[0], rows[1]) /
                          std::sqrt(reference::dot(rows[0], rows[0]) * reference::dot(rows[1], rows[1]));
    expected = {expected[0] + 1, expected[1] + delta, expected[2] + std::pow(1 - cosine, 2)};
  }
  std::array<double, 3> sums{};
  for (const auto& draw : cpus().front()->simulate({2, 10, 0}, 0, kDraws, 1))
    sums = {sums[0] + 1, sums[1] + draw.delta, sums[2] + draw.rho};
  // Each sum has a relative standard error under 1%.
  for (int i = 0; i < 3; ++i) EXPECT_NEAR(sums.at(i) / expected.at(i), 1, 0.04);
}

}  // namespace
}  // namespace snmf::test
