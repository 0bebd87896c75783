// Second solutions that the data's symmetries give, whether or not a restart finds them.
#include "host/uniqueness/symmetry.hpp"

#include "host/solve/plan.hpp"
#include "snmf/snmf.hpp"
#include "tests/support/planted.hpp"
#include "tests/support/witness.hpp"

namespace snmf::test {
namespace {

template <class F>
Matrix tabulated(Index rows, Index columns, F entry) {
  Matrix x(rows, columns);
  for (Index j = 0; j < columns; ++j) {
    for (Index i = 0; i < rows; ++i) x(i, j) = static_cast<double>(entry(i, j));
  }
  return x;
}

/// Its rows and its columns in an order that hides any pattern.
Matrix shuffled(const Matrix& x, unsigned seed) {
  std::mt19937 random(seed);
  std::array orders{std::vector<Index>(x.rows()), std::vector<Index>(x.columns())};
  for (std::vector<Index>& order : orders) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
  }
  return tabulated(x.rows(), x.columns(), [&](Index i, Index j) { return x(orders[0][i], orders[1][j]); });
}

/// Of random factors, each of which must fit X as well as they do. The search must end within its budget.
int count_images(const Matrix& x, bool may_transpose, double visits = 1e7) {
  const Factors factors{random_matrix(x.rows(), 2, 1), random_matrix(x.columns(), 2, 2)};
  const auto error_of = [&](const Factors& each) {
    return reference::relative_error(x, each[kW], each[kH].transposed());
  };
  int count = 0;
  EXPECT_TRUE(for_each_symmetric_image(factors, scale_data(x.view(), 1),
                                       {kSameSolution, may_transpose, visits}, [&](const Factors& image) {
                                         EXPECT_NEAR(error_of(image), error_of(factors), 1e-12);
                                         return ++count < 8;
                                       }));
  return count;
}

TEST(Symmetries, AreFoundInAnyOrderOfTheLines) {
  const Matrix free = random_matrix(12, 12, 3);
  const std::vector<Matrix> symmetric{
      tabulated(7, 7, [&](Index i, Index j) { return free((i + 7 - j) % 7, 0); }),
      tabulated(6, 12, [&](Index i, Index j) { return free((i + j) % 6, j / 6); }),
      tabulated(8, 6, [&](Index i, Index j) { return i / 4 == j / 3 ? free(i % 4, j % 3) : 0; }),
      tabulated(9, 5, [&](Index i, Index j) { return free(i, j) + free(8 - i, 4 - j); }),
      tabulated(5, 6, [&](Index i, Index j) { return free(i, j % 5); }),
      // Rings of three and of four, whose lines all look alike until one is singled out.
      tabulated(7, 7,
                [](Index i, Index j) { return i == j || j == (i < 3 ? (i + 1) % 3 : 3 + (i + 2) % 4); })};
  for (unsigned seed = 0; seed < 4; ++seed) {
    for (const Matrix& x : symmetric) EXPECT_GT(count_images(shuffled(x, seed), false), 0);
    const Matrix own_transpose =
        shuffled(tabulated(9, 9, [&](Index i, Index j) { return free(i, j) + free(j, i); }), seed);
    EXPECT_EQ(count_images(own_transpose, true), 1);
    EXPECT_EQ(count_images(own_transpose, false), 0);
  }
}

TEST(Symmetries, OrdinaryDataIsClearedInAFewPasses) {
  constexpr double kEightPasses = 8 * (100 * 100 + 50 * 200);
  EXPECT_EQ(count_images(random_matrix(100, 100, 1), true, kEightPasses), 0);
  EXPECT_EQ(count_images(as_counts(random_matrix(100, 100, 1), 1), true, kEightPasses), 0);
}

Options two_restarts(Index rank, std::uint64_t seed) {
  Options options;
  options.rank = rank;
  options.restarts = 2;
  options.seed = seed;
  options.resources.device = Device::kCpu;
  return options;
}

TEST(Symmetries, GiveATieOnEverySeed) {
  const Matrix x = tabulated(3, 3, [](Index i, Index j) { return i == j ? 1.1 : 0.1; });
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    Options options = two_restarts(2, seed);
    options.sparseness_h = 0.8;
    const Result result = factorize(x.view(), options);
    const Witness witness =
        result.verdict.value_or(Verdict{}).witness.value_or(Witness{result.w, result.h, 0, 0, ""});
    EXPECT_TRUE(is_second_solution(x, result.w, result.h, witness.w, witness.h, false, true)) << seed;
  }
}

TEST(Symmetries, CountUnderEveryModel) {
  const Matrix part = random_matrix(4, 3, 1, 0.5F);
  const Matrix x = tabulated(8, 6, [&](Index i, Index j) { return i / 4 == j / 3 ? part(i % 4, j % 3) : 0; });
  const SparseMatrix sparse = sparse_of(x);
  const Matrix with_holes =
      tabulated(8, 6, [&](Index i, Index j) { return i % 4 + j % 3 == 0 && i / 4 == j / 3 ? NAN : x(i, j); });
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    // One component takes either block, and one restart has no other to compare with.
    Options plain = two_restarts(1, seed);
    plain.restarts = 1;
    plain.verdict = Judge::kAlways;
    plain.sparseness_w = 0.45;
    Options divergence = plain;
    divergence.loss = Loss::kKl;
    divergence.sparseness_w = 0.3;
    Options penalised = plain;
    penalised.penalty_h.l1 = 0.01;
    for (const Result& result : {factorize(sparse, plain), factorize(with_holes.view(), plain),
                                 factorize(x.view(), divergence), factorize(x.view(), penalised)}) {
      const Verdict verdict = result.verdict.value_or(Verdict{});
      EXPECT_EQ(verdict.witness.value_or(Witness{}).source, "symmetry") << verdict.reason;
      EXPECT_EQ(verdict.scope, Scope::kData);
    }
  }
}

TEST(Symmetries, ASolutionThatHasThemAllStaysUnique) {
  const Matrix x =
      tabulated(6, 6, [](Index i, Index j) { return (i / 3 == j / 3 ? 4 : 0) + (i == j ? 1 : 0); });
  EXPECT_EQ(factorize(x.view(), two_restarts(2, 0)).verdict.value_or(Verdict{}).uniqueness,
            Uniqueness::kUnique);
}

TEST(Symmetries, SquaredDistancesAlsoHaveTheirFactorsTransposed) {
  const Matrix x = tabulated(8, 8, [](Index i, Index j) { return (i - j) * (i - j); });
  Options options = two_restarts(6, 0);
  options.restarts = 256;
  const Result result = factorize(x.view(), options);
  const Witness witness =
      result.verdict.value_or(Verdict{}).witness.value_or(Witness{result.w, result.h, 0, 0, ""});
  EXPECT_TRUE(is_second_solution(x, result.w, result.h, witness.w, witness.h, false, false));
}

}  // namespace
}  // namespace snmf::test
