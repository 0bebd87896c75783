#include "snmf/factorize.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

TEST(Threads, DoNotChangeABit) {
  // Large enough that every loop is shared out, in segments too, with one restart and with leftover ones.
  for (const Shape shape : {Shape{1500, 300}, Shape{20, 20000}}) {
    const Matrix x = random_matrix(shape.rows, shape.columns, 1);
    for (const Solver solver : {Solver::kCoordinate, Solver::kHoyer}) {
      for (const Index restarts : {1, 5}) {
        Options options;
        options.rank = 13;
        options.sparseness_w = 0.5;
        options.solver = solver;
        options.init = Init::kNndsvd;
        options.restarts = restarts;
        options.max_iter = 4;
        options.verdict = Judge::kNever;
        options.resources = {Device::kCpu, 0, 1, {}};
        const Result one = factorize(x.view(), options);
        options.resources.threads = 3;
        const Result three = factorize(x.view(), options);
        EXPECT_TRUE(all_near(one.w, three.w, 0));
        EXPECT_TRUE(all_near(one.h, three.h, 0));
        EXPECT_EQ(one.best.relative_error, three.best.relative_error);
        EXPECT_EQ(one.restarts.back().relative_error, three.restarts.back().relative_error);
      }
    }
  }
}

TEST(Threads, TakeWholeRestartsOfEveryKindWithoutChangingABit) {
  const Matrix x = random_matrix(150, 900, 1);
  const Matrix holed = test::with_missing(x, 0.1, 2);
  const SparseMatrix sparse = sparse_of(mostly_zero(900, 150, 1));
  for (const DataView& data : {DataView(x.view()), DataView(holed.view()), DataView(sparse)}) {
    for (const Loss loss : {Loss::kFrobenius, Loss::kKl}) {
      Options options;
      options.rank = 24;
      options.loss = loss;
      options.shrinkage = 0.01;
      options.restarts = 4;
      options.max_iter = 5;
      options.verdict = Judge::kNever;
      options.resources = {Device::kCpu, 0, 1, {}};
      const Result one = factorize(data, options);
      options.resources.threads = 3;
      const Result three = factorize(data, options);
      for (Index restart = 0; restart < options.restarts; ++restart)
        EXPECT_EQ(one.restarts[restart].misfit, three.restarts[restart].misfit);
    }
  }
}

}  // namespace
}  // namespace snmf::test
