// Factorizations whose uniqueness is known by hand.
#include <numbers>

#include "host/checker/second_solution.hpp"
#include "snmf/snmf.hpp"
#include "tests/support/certified.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/matrices.hpp"

namespace snmf::test {
namespace {

using testing::HasSubstr;

TEST(KnownAnswers, RankTwoIsUniqueOnlyWithItsSparsenessFixed) {
  const Matrix w = matrix({{2, 1}, {1, 2}, {1, 1}});
  EXPECT_EQ(certified(w, ramps(), kNone).uniqueness, Uniqueness::kNotUnique);
  for (const Verdict& verdict :
       {certified(w, ramps(), kFixedH), certified(ramps().transposed(), w.transposed(), kFixedW)}) {
    EXPECT_EQ(verdict.uniqueness, Uniqueness::kUnique);
    EXPECT_THAT(verdict.reason, HasSubstr("theorem 3.3 (iii)"));
  }
}

TEST(KnownAnswers, FactorsThatOnlyNearlyHaveTheSparsenessDoNotRefuteTheTheorem) {
  const Matrix w = matrix({{2, 1}, {1, 2}, {1, 1}});
  const auto rows_apart_by = [](double gap) { return matrix({{1, 1 + gap, 3, 4}, {1 + gap, 1, 3, 4}}); };
  EXPECT_EQ(certified(w, rows_apart_by(1e-5), kFixedH, 32).uniqueness, Uniqueness::kInconclusive);
  for (const double gap : {1e-4, 3e-5, 1e-6, 1e-8}) {
    EXPECT_FALSE(certified(w, rows_apart_by(gap), kFixedH, 16).witness) << gap;
    EXPECT_FALSE(certified(rows_apart_by(gap).transposed(), w.transposed(), kFixedW, 16).witness) << gap;
  }
  // Part (i) of the theorem: W is separable.
  const double near = 1 + 1e-5;
  const Matrix h = matrix({{near, 1, 1, 4}, {1, near, 1, 4}, {1, 1, near, 4}});
  EXPECT_FALSE(certified(even_mixing(3, 1, 0), h, kFixedH, 16).witness);
}

TEST(KnownAnswers, BandsCoverASolutionWhoseRowsAreNearestToTheirOwnByAngle) {
  const Matrix w = matrix({{1, 9}, {3, 7}});
  const Matrix h = matrix({{9, 0, 0, 0, 0, 0, 0, 0, 0, 0}, {0, 1, 1, 1, 1, 1, 1, 1, 1, 1}});
  // Its first row is nearer to the second by distance, though to the first by angle.
  const Matrix other = reference::product(matrix({{0.35, 0.65}, {0, 1}}), h);
  const Bands bands = certified(w, h, kNone, 0, {true, 0}).bands.value_or(Bands{});
  for (const Ranges& ranges : {bands.witnessed, bands.proved.value_or(Ranges{})}) {
    EXPECT_TRUE(std::ranges::equal(ranges.h_low.values(), other.values(), std::less_equal{}));
    EXPECT_TRUE(std::ranges::equal(other.values(), ranges.h_high.values(), std::less_equal{}));
  }
}

TEST(KnownAnswers, RankThreeHasAContinuumThatADirectionAloneFinds) {
  const Matrix w = matrix({{9, 6, 6}, {6, 9, 6}, {6, 6, 9}});
  const Matrix h = matrix({{4, 3, 2, 6, 3, 3}, {2, 4, 3, 3, 6, 3}, {3, 2, 4, 3, 3, 6}});
  for (const Fixed fixed : {kFixedH, kBoth}) {
    EXPECT_EQ(certified(w, h, fixed).uniqueness, Uniqueness::kNotUnique);
    EXPECT_EQ(certified(w, h, fixed, 0).witness.value_or(Witness{}).source, "feasible_direction");
  }
}

TEST(KnownAnswers, TheHexagonAtThreeTenthsIsUniqueAndEveryRestartFindsIt) {
  for (const Fixed fixed : {kNone, kFixedW, kFixedH, kBoth}) {
    EXPECT_EQ(certified(hexagon(0.3).transposed(), hexagon(0.3), fixed).uniqueness, Uniqueness::kUnique);
  }
  EXPECT_EQ(certified(hexagon(0.3).transposed(), hexagon(0.3), kNone, 100).restarts.agreeing, 100);
}

TEST(KnownAnswers, TheHexagonAtSevenTenthsIsLocallyUniqueYetNotUnique) {
  for (const Fixed fixed : {kNone, kFixedW, kFixedH, kBoth}) {
    const Verdict verdict = certified(hexagon(0.7).transposed(), hexagon(0.7), fixed);
    EXPECT_EQ(verdict.local_test, LocalTest::kPassed);
    EXPECT_EQ(verdict.uniqueness, Uniqueness::kNotUnique);
  }
}

TEST(KnownAnswers, TheHexagonTurnsAtOneHalf) {
  for (const Fixed fixed : {kNone, kFixedH}) {
    EXPECT_EQ(certified(hexagon(0.49).transposed(), hexagon(0.49), fixed).uniqueness, Uniqueness::kUnique);
    // Three rows must move at once, to corners that are exactly on the sphere.
    EXPECT_EQ(certified(hexagon(0.5).transposed(), hexagon(0.5), fixed).uniqueness, Uniqueness::kNotUnique);
  }
}

TEST(KnownAnswers, APolytopeThatPokesIsNoWitness) {
  EXPECT_THAT(certified(even_mixing(3, 8, 1), hexagon(0.7), kFixedH).uniqueness,
              testing::AnyOf(Uniqueness::kUnique, Uniqueness::kLocallyUnique));
}

TEST(KnownAnswers, ThePairsOfFourAreNotUniqueButThoseOfFiveAre) {
  EXPECT_EQ(certified(even_mixing(4, 1, 1), all_pairs(4), kFixedH).uniqueness, Uniqueness::kNotUnique);
  EXPECT_EQ(certified(even_mixing(5, 1, 1), all_pairs(5), kFixedH, 0).uniqueness, Uniqueness::kUnique);
}

TEST(KnownAnswers, OneRowCanBeSwappedUnlessWForbidsIt) {
  const Verdict swapped = certified(even_mixing(3, 8, 8), swappable(), kFixedH, 0);
  EXPECT_EQ(swapped.local_test, LocalTest::kPassed);
  const Witness witness = swapped.witness.value_or(Witness{even_mixing(3, 8, 8), swappable(), 0, 0, ""});
  EXPECT_EQ(witness.source, "swap");
  EXPECT_EQ(swapped.by_component[2].h.identity, Identity::kMoves);
  EXPECT_GE(swapped.by_component[2].h.degrees, std::acos(73.0 / 82) * 180 / std::numbers::pi - 1e-6);
  EXPECT_THAT(certified(even_mixing(3, 7, 1), swappable(), kFixedH).reason,
              HasSubstr("for each of H's rows"));
  EXPECT_THAT(certified(swappable().transposed(), even_mixing(3, 7, 1), kFixedW).reason,
              HasSubstr("for each of W's columns"));
}

TEST(KnownAnswers, AProofOfEveryVectorIsOneOfTheWhole) {
  const Matrix w = matrix({{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {2, 1, 1}, {1, 2, 1}, {1, 1, 2}});
  EXPECT_EQ(certified(w, hexagon(0.75), kNone, 0).uniqueness, Uniqueness::kUnique);
}

TEST(KnownAnswers, AZeroVectorIsNotDifferentFromItself) {
  const Matrix w = matrix({{2, 0}, {2, 0}});
  const Matrix h = matrix({{2, 0, 1}, {1, 1, 2}});
  const Verdict verdict = certify(w.view(), h.view(), {false, true, 0, 0, {}});
  const Witness witness = verdict.witness.value_or(Witness{times(w, 0), times(h, 0), 0, 0, ""});
  EXPECT_NO_THROW(
      checker::check_witness({w, h.transposed()}, {witness.w, witness.h.transposed()}, {}, kSameSolution, 0));
}

TEST(KnownAnswers, LessThanFullRankIsNotUniqueEvenWithoutRestarts) {
  const Matrix parallel_rows = matrix({{1, 2, 3, 0}, {2, 4, 6, 0}, {1, 2, 3, 0}});
  for (const Index restarts : {0, 256}) {
    const Verdict thin = certified(matrix({{1, 1}, {2, 2}}), ramps(), kFixedH, restarts);
    EXPECT_EQ(thin.uniqueness, Uniqueness::kNotUnique);
    EXPECT_EQ(thin.numerical_rank, 1);
    const Verdict degenerate = certified(random_matrix(4, 3, 1, 0.1F), parallel_rows, kFixedH, restarts);
    EXPECT_EQ(degenerate.uniqueness, Uniqueness::kNotUnique);
    EXPECT_TRUE(degenerate.is_degenerate);
  }
}

TEST(KnownAnswers, RowsAtDifferentSparsenessEscapeTheTheorem) {
  const Matrix w = matrix({{16, 2}, {25, 4}});
  const Witness witness = certified(w, matrix({{1, 2, 3, 4}, {6, 5, 4, 3}}), kFixedH)
                              .witness.value_or(Witness{w, ramps(), 0, 0, ""});
  EXPECT_LT(reference::distance(witness.w, witness.h, matrix({{7, 7}, {7, 14}}),
                                matrix({{1, 2, 3, 4}, {3, 4, 5, 6}})),
            1e-9);
}

TEST(KnownAnswers, OneSeparableFactorIsEnoughOnlyWithASparsenessOrAnother) {
  const Matrix identity = matrix({{1, 0}, {0, 1}});
  EXPECT_EQ(certified(matrix({{2, 1}, {1, 2}}), identity, kNone).uniqueness, Uniqueness::kNotUnique);
  const Matrix separable = matrix({{0, 2, 0, 1}, {3, 0, 0, 1}, {0, 0, 1, 2}});
  EXPECT_EQ(certified(separable.transposed(), separable, kNone).reason, "W and H are both separable");
  const Matrix dense = matrix({{1, 2, 3}, {3, 1, 2}, {2, 3, 1}});
  EXPECT_THAT(certified(separable.transposed(), dense, kFixedH).reason,
              HasSubstr("(i, ii) of Theis et al.: W is separable"));
  EXPECT_THAT(certified(dense, separable, kFixedW).reason, HasSubstr("H is separable, and W's columns"));
  EXPECT_EQ(certified(matrix({{1}, {2}}), matrix({{3, 4}}), kNone).reason, "the rank is 1");
}

TEST(KnownAnswers, DoNotDependOnUnitsOrOnHowComponentsAreScaled) {
  for (const double unit : {1e-140, 1e140}) {
    Matrix w = times(hexagon(0.3).transposed(), unit);
    Matrix h = times(hexagon(0.3), unit);
    for (Index i = 0; i < 6; ++i) w(i, 1) *= 1e12, h(1, i) /= 1e12;
    EXPECT_EQ(certify(w.view(), h.view(), {}).uniqueness, Uniqueness::kUnique);
  }
  EXPECT_EQ(certified(times(ramps().transposed(), 1e-40), times(ramps(), 3e70), kNone).uniqueness,
            Uniqueness::kNotUnique);
}

TEST(KnownAnswers, AnEntryIsNoZeroIfItLeavesAFaintComponentRoomToMove) {
  const Matrix h = matrix({{1, 0, 0.5}, {0, 2e-7, 1e-7}});
  EXPECT_THAT(certified(matrix({{1, 9e-10}, {9e-10, 1}}), h, kNone, 0).uniqueness,
              testing::Not(testing::AnyOf(Uniqueness::kUnique, Uniqueness::kLocallyUnique)));
  EXPECT_EQ(certified(matrix({{1, 0}, {0, 1}}), h, kNone, 0).uniqueness, Uniqueness::kUnique);
}

Result fitted(const Matrix& x, Index rank, std::optional<double> sparseness_h, Index restarts) {
  Options options;
  options.rank = rank;
  options.sparseness_h = sparseness_h;
  options.restarts = restarts;
  options.resources.device = Device::kCpu;
  return factorize(x.view(), options);
}

TEST(KnownAnswers, ThreeProductsShareTheBestErrorAndAWitnessOutranksTheTheorem) {
  const Matrix x = matrix({{1.1, 0.1, 0.1}, {0.1, 1.1, 0.1}, {0.1, 0.1, 1.1}});
  const Result result = fitted(x, 2, 0.8, 100);
  const Verdict verdict = result.verdict.value_or(Verdict{});
  ASSERT_EQ(verdict.uniqueness, Uniqueness::kNotUnique);
  EXPECT_EQ(verdict.scope, Scope::kData);
  const Witness witness = verdict.witness.value_or(Witness{});
  EXPECT_TRUE(is_second_solution(x, result.w, result.h, witness.w, witness.h, false, true));
  EXPECT_EQ(std::ranges::count(verdict.classes, SolutionClass::Kind::kRival, &SolutionClass::kind), 2);
  EXPECT_LT(std::ranges::min(verdict.stability), 0.9);
}

TEST(KnownAnswers, EqualSamplesGiveASecondSolutionThatTiesHideFromRestarts) {
  const Matrix ones = matrix({{1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}});
  const Result result = fitted(ones, 2, 1, 8);
  const Witness witness =
      result.verdict.value_or(Verdict{}).witness.value_or(Witness{result.w, result.h, 0, 0, ""});
  EXPECT_TRUE(is_second_solution(ones, result.w, result.h, witness.w, witness.h, false, true));
}

TEST(KnownAnswers, AFeatureInTinyUnitsIsNoLicenceForAWitness) {
  EXPECT_NE(certified(matrix({{1, 0}, {0, 1e-13}}), matrix({{1, 0}, {0, 1}}), kNone).uniqueness,
            Uniqueness::kNotUnique);
  const Matrix separable = matrix({{0, 2, 0, 1}, {3, 0, 0, 1}, {0, 0, 1, 2}});
  Matrix x = reference::product(separable.transposed(), separable);
  for (Index j = 0; j < 4; ++j) x(3, j) *= 1e10;
  EXPECT_NE(fitted(x, 3, {}, 16).verdict.value_or(Verdict{}).uniqueness, Uniqueness::kNotUnique);
}

TEST(KnownAnswers, ARankAboveTheDatasIsNotUniqueInFloat32Too) {
  const Vector exact = reference::product(random_matrix(10, 3, 1), random_matrix(3, 30, 2)).values();
  const std::vector<float> rounded(exact.begin(), exact.end());
  EXPECT_EQ(fitted(Matrix(MatrixView::column_major(rounded.data(), {10, 30})), 4, {}, 16)
                .verdict.value_or(Verdict{})
                .uniqueness,
            Uniqueness::kNotUnique);
}

TEST(KnownAnswers, OneRunGivesNoVerdictAndTwoShowTheTruth) {
  const Matrix x = matrix({{2, 1}, {1, 2}});
  EXPECT_FALSE(fitted(x, 2, {}, 1).verdict.has_value());
  EXPECT_EQ(fitted(x, 2, {}, 2).verdict.value_or(Verdict{}).uniqueness, Uniqueness::kNotUnique);
}

TEST(KnownAnswers, AProofAboutAnInexactFitSaysThatItConcernsTheProduct) {
  const Verdict verdict = fitted(random_matrix(6, 9, 1), 1, {}, 4).verdict.value_or(Verdict{});
  EXPECT_EQ(verdict.uniqueness, Uniqueness::kUnique);
  EXPECT_EQ(verdict.scope, Scope::kFittedProduct);
  EXPECT_THAT(verdict.reason, HasSubstr("concerns the product"));
}

TEST(Certify, RefusesWhatItCannotJudge) {
  const auto certifying = [](const Matrix& w, const Matrix& h) { return [=] { certified(w, h, kFixedH); }; };
  EXPECT_TRUE(is_refused(certifying(ramps().transposed(), ramps().transposed()), "is H transposed?"));
  EXPECT_TRUE(is_refused(certifying(matrix({{1, -1}}), ramps()), "W: row 1, column 2 is negative"));
  EXPECT_TRUE(is_refused(certifying(matrix({{1, 1}}), matrix({{1, 2}, {0, 0}})), "H's row 2 is zero"));
  EXPECT_TRUE(is_refused([] { certified(matrix({{1, 0}}), matrix({{0, 0}, {1, 2}}), kNone); }, "WH is zero"));
}

}  // namespace
}  // namespace snmf::test
