// The verdict on each vector, and bands whose true ends are known.
#include <numbers>

#include "host/ambiguity/movement.hpp"
#include "host/ambiguity/region.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/backends.hpp"
#include "tests/support/certified.hpp"
#include "tests/support/matchers.hpp"

namespace snmf::test {
namespace {

constexpr double kDegree = std::numbers::pi / 180;

/// The proved ranges must hold the witnessed ones.
Bands bands_for(const Matrix& w, const Matrix& h, int fixed, double slack = 0) {
  Bands bands = certified(w, h, fixed, 0, {true, slack}).bands.value_or(Bands{});
  const Ranges proved = bands.proved.value_or(Ranges{});
  const auto is_below = [](const Matrix& a, const Matrix& b) {
    return std::ranges::equal(a.values(), b.values(), std::less_equal{});
  };
  EXPECT_TRUE(is_below(proved.w_low, bands.witnessed.w_low) &&
              is_below(bands.witnessed.w_high, proved.w_high));
  EXPECT_TRUE(is_below(proved.h_low, bands.witnessed.h_low) &&
              is_below(bands.witnessed.h_high, proved.h_high));
  return bands;
}

/// The ends of the first row of H, and then of the first column of W if they are given.
void expect_first_component(const Bands& bands, const std::vector<Vector>& ends, double proved_tolerance) {
  for (const auto& [ranges, tolerance] :
       {std::pair(bands.witnessed, 1e-6), std::pair(bands.proved.value_or(Ranges{}), proved_tolerance)}) {
    const std::array found{ranges.h_low.transposed(), ranges.h_high.transposed(), ranges.w_low,
                           ranges.w_high};
    for (std::size_t i = 0; i < ends.size(); ++i)
      EXPECT_TRUE(all_near(reference::column(found.at(i), 0), ends[i], tolerance)) << i;
  }
}

TEST(BandsByHand, AtRankTwoTheyEndAtTheConesEdges) {
  const Matrix w = matrix({{2, 1}, {1, 2}, {1, 1}});
  const Bands bands = bands_for(w, ramps(), kNone);
  expect_first_component(
      bands, {{0, 5 / 3., 8 / 3., 3}, {2, 7 / 3., 10 / 3., 5}, {1, 0, 1 / 3.}, {3, 2, 5 / 3.}}, 1e-2);
  EXPECT_TRUE(bands.are_separated);
  expect_first_component(bands_for(w, ramps(), kNone, 0.2),
                         {{-0.5, 1.5, 140 / 53., 155 / 53.},
                          {110 / 53., 125 / 53., 3.5, 5.5},
                          {98 / 121., -4 / 15., 30 / 121.},
                          {49 / 15., 265 / 121., 212 / 121.}},
                         1e-2);
}

TEST(BandsByHand, UnderASparsenessEachRowRunsAlongAnArc) {
  const Bands bands = bands_for(even_mixing(3, 3, 6), even_mixing(3, 13, 3), kFixedH);
  expect_first_component(bands, {{15, 0, 0}, {16, 7, 7}}, 2e-2);
  EXPECT_NEAR(bands.witnessed.w_low(0, 0), 4.2, 1e-6);
  EXPECT_TRUE(bands.are_separated);
  for (const ComponentVerdict& component :
       certified(even_mixing(3, 3, 6), even_mixing(3, 13, 3), kFixedH).by_component) {
    EXPECT_EQ(component.h.identity, Identity::kMoves);
    EXPECT_NEAR(component.h.degrees * kDegree, std::acos(261.0 / 274), 1e-6);
    EXPECT_NEAR(component.share, 1 / 3., 1e-12);
  }
}

TEST(BandsByHand, ARowCanBeIdentifiedWhileItsColumnMoves) {
  const Matrix w = matrix({{1, 0, 0}, {1, 2, 1}, {1, 1, 2}});
  const Matrix h = matrix({{2, 0, 0}, {1, 2, 1}, {1, 1, 2}});
  expect_first_component(bands_for(w, h, kNone), {{2, 0, 0}, {2, 0, 0}, {1, 0, 0}, {1, 2.5, 2.5}}, 1e-2);
  const ComponentVerdict first = certified(w, h, kNone).by_component.front();
  EXPECT_EQ(first.h.identity, Identity::kIdentified);
  EXPECT_EQ(first.h.degrees, 0);
  EXPECT_EQ(first.w.identity, Identity::kMoves);
}

TEST(BandsByHand, ComponentsThatCanTurnRightRoundAreNotSeparated) {
  EXPECT_FALSE(bands_for(even_mixing(3, 3, 6),
                         matrix({{4, 3, 2, 6, 3, 3}, {2, 4, 3, 3, 6, 3}, {3, 2, 4, 3, 3, 6}}), kFixedH)
                   .are_separated);
}

TEST(BandsByHand, RowsAtTheirOwnSparsenessMayMix) {
  // 1 4, 3 2 times 2 8, 7 3 is another solution, though nothing is near this one.
  const Bands bands = bands_for(matrix({{3, 2}, {1, 4}}), matrix({{8, 2}, {3, 7}}), kFixedH);
  const Ranges proved = bands.proved.value_or(bands.witnessed);
  EXPECT_LE(proved.h_low(0, 0), 7);
  EXPECT_GE(proved.h_high(1, 1), 8);
}

TEST(BandsByHand, ThoseOfUniqueFactorsHaveNoWidthUntilThereIsSlack) {
  const Bands tight = bands_for(hexagon(0.3).transposed(), hexagon(0.3), kNone);
  EXPECT_TRUE(all_near(tight.proved.value_or(Ranges{}).h_high, hexagon(0.3), 1e-8));
  EXPECT_LT(bands_for(hexagon(0.3).transposed(), hexagon(0.3), kNone, 0.1).witnessed.h_low(0, 4), -0.04);
}

TEST(RandomBands, EachWitnessedEndIsASolutionsAndLiesWithinTheProvedOnes) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    const Index rank = 2 + seed % 3;
    const Matrix w = random_matrix(7, rank, seed);
    const Matrix h = random_matrix(rank, 9, seed + 50);
    const Bands bands = bands_for(w, h, seed < 3 ? kNone : kFixedW);
    const Factors unit = with_unit_sums({w, h.transposed()}, kH);
    Matrix highest = unit[kH].transposed();
    for (const Matrix& mixing : bands.mixings) {
      const Matrix other = reference::product(mixing, unit[kH].transposed());
      EXPECT_GT(std::ranges::min(other.values()), -1e-11);
      std::ranges::transform(highest.values(), other.values(), highest.data(), std::ranges::max);
    }
    for (Index i = 0; i < rank * 9; ++i)
      EXPECT_NEAR(bands.witnessed.h_high(i % rank, i / rank),
                  highest(i % rank, i / rank) * h(i % rank, 0) / unit[kH](0, i % rank), 1e-10);
  }
}

TEST(RandomBands, AtAHighRankComponentsMoveInGroups) {
  const Matrix h = random_matrix(9, 12, 2, 0.1F);
  const Verdict verdict = certified(random_matrix(10, 9, 1, 0.1F), h, kNone, 0, {true});
  const Ranges ranges = verdict.bands.value_or(Bands{}).witnessed;
  for (Index k = 0; k < 9; ++k) {
    EXPECT_EQ(verdict.by_component[k].h.identity, Identity::kMoves);
    EXPECT_GT(ranges.h_high(k, 0), ranges.h_low(k, 0) + 0.01);
  }
  EXPECT_THAT(verdict.skipped, testing::Contains(testing::HasSubstr("the proved bands")));
}

TEST(Regions, HoldEveryWitnessedCornerAndNotTheData) {
  const Matrix w = random_matrix(8, 3, 3, 0.05F);
  const Matrix h = random_matrix(3, 10, 4);
  const PlaneRegion region(FeasibleSet({w, h.transposed()}, {}, 0));
  const PlaneRegion::Spot centre = region.spot_of(Vector{1 / 3., 1 / 3., 1 / 3.});
  EXPECT_FALSE(region.is_feasible(centre));
  // With slack of its own, since the other two corners are tried only at some points of the boundary.
  const PlaneRegion wider(FeasibleSet({w, h.transposed()}, {}, 0.02));
  for (const Matrix& mixing : bands_for(w, h, kNone).mixings) {
    for (Index k = 0; k < 3; ++k)
      EXPECT_TRUE(wider.is_feasible(wider.spot_of(reference::column(mixing.transposed(), k))));
  }
}

Result noisy_fit(const Matrix& x) {
  Options options;
  options.rank = 3;
  options.sparseness_h = 0.4;
  options.restarts = 6;
  options.resources = {Device::kCpu, 0, 1, {}};
  return factorize(x.view(), options);
}

kernels::Instance noisy_instance(double noise, Index instance) {
  return cpus()
      .front()
      ->plant({{20, 60}, 3, kernels::Generator::kUniform, {0, unit_l1(60, 0.4)}, noise, 5}, instance, 1, 1)
      ->instance(0);
}

TEST(NoisyAngles, ReachThePlantedFactorsWithoutBeingVacuous) {
  for (Index instance = 0; instance < 6; ++instance) {
    const auto [x, planted] = noisy_instance(instance % 2 == 0 ? 0.003 : 0.03, instance);
    const Result result = noisy_fit(x);
    const Verdict verdict = result.verdict.value_or(Verdict{});
    ASSERT_EQ(verdict.scope, Scope::kFittedProduct);
    const Angles off = angles_to(kernels::with_unit_vectors({result.w, result.h.transposed()}), planted);
    for (Index k = 0; k < 3; ++k) {
      const ComponentVerdict& own = verdict.by_component[k];
      EXPECT_EQ(own.h.identity, Identity::kIdentified);
      EXPECT_THAT(own.h.degrees * kDegree / off[kH][k], testing::AllOf(testing::Gt(1), testing::Lt(10)));
      EXPECT_GT(own.w.degrees * kDegree, off[kW][k]);
    }
  }
}

TEST(Bootstrap, ShowsAComponentThatRestsOnOneSample) {
  Matrix h = random_matrix(3, 40, 1);
  for (Index j = 0; j < 40; ++j) h(2, j) = j == 7 ? 20 : 0, h(j % 2, j) *= j < 20 ? 0 : 1;
  const Matrix w = matrix({{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 1, 0}, {0, 1, 1}, {2, 0, 1}, {1, 2, 0}});
  Matrix x = reference::product(w, h);
  std::ranges::transform(x.values(), random_matrix(7, 40, 2).values(), x.data(),
                         [](double a, double b) { return a + 0.05 * b; });
  Options options;
  options.rank = 3;
  options.bootstrap = 60;
  std::vector<double> shares;
  for (const ComponentVerdict& component :
       factorize(x.view(), options).verdict.value_or(Verdict{}).by_component)
    shares.push_back(component.bootstrap.value_or(BootstrapOutcome{}).share);
  std::ranges::sort(shares);
  // A sample is in 1 - 1/e of the draws.
  EXPECT_THAT(shares,
              testing::ElementsAre(testing::DoubleNear(0.63, 0.2), testing::Gt(0.8), testing::Gt(0.8)));
}

}  // namespace
}  // namespace snmf::test
