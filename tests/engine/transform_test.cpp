#include "snmf/transform.hpp"

#include "tests/reference/reference.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

constexpr std::array kLosses{Loss::kFrobenius, Loss::kKl};

TEST(Transform, FindsTheKnownCodeAloneOrInABatchAndInAnyUnits) {
  const Matrix w = matrix({{1, 0}, {0, 1}, {1, 1}});
  for (const Loss loss : kLosses) {
    const Matrix alone = transform(as_column({2, 3, 5}).view(), w.view(), {loss, {}}).h;
    EXPECT_TRUE(all_near(alone, as_column({2, 3}), 1e-12));
    const Encoding batch =
        transform(matrix({{1e30, 2, 0, NAN}, {7, 3, 0, 3}, {0, 5, 0, 5}}).view(), w.view(), {loss, {}});
    EXPECT_TRUE(all_near(reference::column(batch.h, 1), alone.values(), 0));
    EXPECT_TRUE(all_near(reference::column(batch.h, 2), {0, 0}, 0));
    EXPECT_TRUE(all_near(reference::column(batch.h, 3), {2, 3}, 1e-9));
    const Matrix tiny =
        transform(times(as_column({2, 3, 5}), 1e-200).view(), times(w, 1e100).view(), {loss, {}}).h;
    EXPECT_TRUE(all_near(times(tiny, 1e300), alone, 1e-12));
  }
}

TEST(Transform, EndsWhereNoComponentCanLowerTheLoss) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    // Some have more components than features, and all have an empty one.
    const Matrix w = mostly_zero(5 + seed % 20, 3 + seed % 13, seed);
    Matrix x = mostly_zero(w.rows(), 4, 100 + seed);
    x(0, 0) = NAN;
    for (const Loss loss : kLosses) {
      if (std::ranges::max(w.values()) == 0) continue;
      const Encoding encoding = transform(x.view(), w.view(), {loss, {}});
      ASSERT_TRUE(all_near(transform(sparse_of(x), w.view(), {loss, {}}).h, encoding.h, 0));
      const Matrix fitted = reference::product(w, encoding.h);
      for (Index j = 0; j < x.columns(); ++j) {
        for (Index k = 0; k < w.columns(); ++k) {
          double slope = 0;
          for (Index i = 0; i < w.rows(); ++i) {
            if (std::isnan(x(i, j)) || w(i, k) == 0) continue;
            slope += w(i, k) * (loss == Loss::kFrobenius ? fitted(i, j) - x(i, j)
                                                         : 1 - (x(i, j) > 0 ? x(i, j) / fitted(i, j) : 0));
          }
          ASSERT_GE(encoding.h(k, j), 0);
          ASSERT_GE(slope, -1e-6) << seed;
          ASSERT_NEAR(slope * encoding.h(k, j), 0, 1e-6) << seed;
        }
      }
    }
  }
}

TEST(Transform, RecoversTheCodesOfManySimilarComponents) {
  const Matrix w = random_matrix(300, 40, 1, 0.5F);
  const Matrix h = mostly_zero(40, 6, 2);
  for (const Loss loss : kLosses)
    EXPECT_TRUE(all_near(transform(reference::product(w, h).view(), w.view(), {loss, {}}).h, h, 1e-5));
}

TEST(Transform, UnderHuberFindsTheCodeFromAStartThatOutliersHavePutFarOff) {
  const Matrix w = mapped(random_matrix(50, 8, 1), [](double value) { return value * value * value; });
  const Matrix h = random_matrix(8, 200, 2);
  Matrix x = with_noise(reference::product(w, h), 0.05, 3);
  for (Index j = 0; j < x.columns(); ++j) x(j % 50, j) *= 1e4, x((7 * j + 3) % 50, j) *= 1e4;
  constexpr double kDelta = 0.05;
  const auto loss_of = [&](const Matrix& fit, Index j) {
    double sum = 0;
    for (Index i = 0; i < x.rows(); ++i) {
      const double size = std::abs(x(i, j) - fit(i, j));
      sum += size < kDelta ? size * size / 2 : kDelta * (size - kDelta / 2);
    }
    return sum;
  };
  const Matrix found = reference::product(w, transform(x.view(), w.view(), {Loss::kHuber, {}, {}, kDelta}).h);
  const Matrix truth = reference::product(w, h);
  for (Index j = 0; j < x.columns(); ++j) EXPECT_LE(loss_of(found, j), loss_of(truth, j)) << j;
}

TEST(Transform, RefusesWhatDoesNotFit) {
  const Matrix w = matrix({{1, 0}, {0, 1}, {1, 1}});
  EXPECT_TRUE(is_refused(
      [&] {
        transform(matrix({{2, 3, 5}}).view(), w.view());
      },
      "1 features, but W has 3 rows; transpose"));
  EXPECT_TRUE(is_refused(
      [&] {
        transform(as_column({2, -3, 5}).view(), w.view());
      },
      "row 2, column 1 is negative"));
}

}  // namespace
}  // namespace snmf::test
