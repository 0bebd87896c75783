// The generators of a study's matrices.
#include <numeric>

#include "tests/support/on_backend.hpp"
#include "tests/support/recipe.hpp"

namespace snmf::test {
namespace {

using kernels::Generator;
using kernels::kH;
using kernels::kW;

SNMF_ON_EVERY_BACKEND(Planting, Path::kFused);

TEST_P(Planting, GivesFactorsAtTheirExactSparseness) {
  for (const Generator generator : {Generator::kUniform, Generator::kSeparable, Generator::kDegenerate}) {
    const auto [x, planted] = backend().plant(recipe_for({7, 12}, 3, generator), 5, 2, 1)->instance(1);
    EXPECT_LT(reference::relative_error(x, planted[kW], planted[kH].transposed()), 1e-15);
    EXPECT_EQ(std::ilogb(std::ranges::max(x.values())), 0);
    for (Index k = 0; k < 3; ++k) {
      EXPECT_NEAR(reference::sparseness(reference::column(planted[kW], k)), 0.6, 1e-14);
      EXPECT_NEAR(reference::sparseness(reference::column(planted[kH], k)), 0.4, 1e-14);
      EXPECT_EQ(reference::column(planted[kH], k) == reference::column(planted[kH], (k + 1) % 3),
                generator == Generator::kDegenerate);
      for (Index j = 0; generator == Generator::kSeparable && j < 3; ++j) {
        EXPECT_EQ(planted[kW](j, k) > 0, j == k);
        EXPECT_EQ(planted[kH](j, k) > 0, j == k);
      }
    }
    EXPECT_TRUE(
        all_near(x, cpus().back()->plant(recipe_for({7, 12}, 3, generator), 6, 1, 1)->instance(0).x, 1e-13));
  }
}

TEST_P(Planting, GivesNoiseOfTheGivenLevelAndRanksAboveTheRows) {
  kernels::Recipe recipe = recipe_for({4, 1000}, 6, Generator::kUniform, 0.05);
  recipe.unit_l1[kW] = recipe.unit_l1[kH] = 0;
  const auto [x, planted] = backend().plant(recipe, 0, 1, 1)->instance(0);
  // Four standard errors of a deviation from 4000 draws.
  EXPECT_NEAR(reference::relative_error(x, planted[kW], planted[kH].transposed()), 0.05, 0.0023);
  EXPECT_GE(std::ranges::min(x.values()), 0);
}

TEST_P(Planting, GivesExactlyTheZerosThatAreAskedForAtAnySparseness) {
  for (const Generator generator : {Generator::kUniform, Generator::kLognormal, Generator::kPeaks}) {
    for (const Index zeros : {0, 1, 12}) {
      kernels::Recipe recipe = recipe_for({20, 40}, 3, generator);
      recipe.zeros[kW] = zeros / 2;
      recipe.zeros[kH] = zeros;
      const kernels::Factors planted = backend().plant(recipe, 3, 1, 1)->instance(0).planted;
      for (Index k = 0; k < 3; ++k) {
        EXPECT_NEAR(reference::sparseness(reference::column(planted[kW], k)), 0.6, 1e-13);
        EXPECT_NEAR(reference::sparseness(reference::column(planted[kH], k)), 0.4, 1e-13);
        EXPECT_EQ(std::ranges::count(reference::column(planted[kW], k), 0), zeros / 2);
        EXPECT_EQ(std::ranges::count(reference::column(planted[kH], k), 0), zeros);
      }
    }
  }
}

TEST_P(Planting, CorrelatesTheLogarithmsOfLognormalSources) {
  for (const double wanted : {0.0, 0.6}) {
    kernels::Recipe recipe = recipe_for({3, 1000}, 2, Generator::kLognormal);
    recipe.correlation = wanted;
    const Matrix h = backend().plant(recipe, 0, 1, 1)->instance(0).planted[kH];
    std::array rows{reference::column(h, 0), reference::column(h, 1)};
    for (Vector& row : rows) {
      for (double& entry : row) entry = std::log(entry);
      const double mean = std::reduce(row.begin(), row.end()) / 1000;
      for (double& entry : row) entry -= mean;
    }
    // Three standard errors.
    EXPECT_NEAR(reference::dot(rows[0], rows[1]) /
                    std::sqrt(reference::dot(rows[0], rows[0]) * reference::dot(rows[1], rows[1])),
                wanted, 0.095);
  }
}

TEST_P(Planting, GivesPoissonNoiseAsWholeCountsWhoseVarianceIsTheirMean) {
  for (const double level : {0.02, 0.5}) {
    kernels::Recipe recipe = recipe_for({8, 1000}, 3, Generator::kUniform, level);
    recipe.unit_l1[kW] = recipe.unit_l1[kH] = 0;
    recipe.noise_kind = kernels::Noise::kPoisson;
    const auto [x, planted] = backend().plant(recipe, 0, 1, 1)->instance(0);
    const Matrix product = reference::product(planted[kW], planted[kH].transposed());
    const Vector means(product.values().begin(), product.values().end());
    const double one_count =
        level * level * reference::dot(means, means) / std::reduce(means.begin(), means.end());
    double scores = 0;
    double squared_scores = 0;
    for (std::size_t i = 0; i < means.size(); ++i) {
      const double count = x.values()[i] / one_count;
      ASSERT_NEAR(count, std::round(count), 1e-6);
      const double score = (count - means[i] / one_count) / std::sqrt(means[i] / one_count);
      scores += score, squared_scores += score * score;
    }
    // Four standard errors from 8000 draws.
    EXPECT_NEAR(scores / 8000, 0, 0.045);
    EXPECT_NEAR(squared_scores / 8000, 1, 0.075);
  }
}

/// A store keeps only the recipe, so these numbers must never change. The first five are those of 0.1.0.
TEST_P(Planting, MakesTheSameMatricesInEveryVersion) {
  std::vector<kernels::Recipe> recipes;
  for (const Generator generator :
       {Generator::kUniform, Generator::kSeparableW, Generator::kSeparableH, Generator::kSeparable,
        Generator::kDegenerate, Generator::kLognormal, Generator::kPeaks})
    recipes.push_back(recipe_for({7, 12}, 3, generator, 0.1));
  recipes.push_back(recipes[0]), recipes.back().zeros[kH] = 3;
  recipes.push_back(recipes[5]), recipes.back().correlation = 0.5;
  recipes.push_back(recipes[5]), recipes.back().noise_kind = kernels::Noise::kPoisson;
  Matrix sums(1, std::ssize(recipes));
  for (Index r = 0; r < sums.columns(); ++r) {
    const Matrix x = backend().plant(recipes[r], 5, 1, 1)->instance(0).x;
    for (Index i = 0; i < std::ssize(x.values()); ++i)
      sums(0, r) += static_cast<double>(i + 1) * x.values()[i];
  }
  EXPECT_TRUE(
      all_near(sums,
               matrix({{812.524388173, 1938.903415280, 814.066716213, 1941.781273119, 617.523731607,
                        1082.622243149, 1534.587680723, 1354.403904110, 883.564919338, 1029.745585358}}),
               1e-8));
}

}  // namespace
}  // namespace snmf::test
