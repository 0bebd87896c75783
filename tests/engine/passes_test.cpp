// The host's passes over X give the right numbers, and the same bits in any layout and on any threads.
#include <gtest/gtest.h>

#include "host/core/blocks.hpp"
#include "host/core/checks.hpp"
#include "host/core/scan.hpp"
#include "host/solve/line_scales.hpp"
#include "host/solve/plan.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/matrices.hpp"

namespace snmf::test {
namespace {

TEST(HostPasses, SumEachLineOverItsKnownEntries) {
  Matrix x = times(random_matrix(301, 903, 1), 0.1);
  x(300, 5) = NAN;
  LineValues expected{Vector(x.rows()), Vector(x.columns())};
  for (Index j = 0; j < x.columns(); ++j) {
    for (Index i = 0; i < x.rows(); ++i) {
      if (!std::isnan(x(i, j))) expected[kernels::kW][i] += x(i, j), expected[kernels::kH][j] += x(i, j);
    }
  }
  const LineScales alone = line_scales(scale_data_by(x.view(), 0, 1));
  for (const auto side : {kernels::kW, kernels::kH})
    EXPECT_TRUE(all_near(alone.sums[side], expected[side], 1e-11));
  const Matrix turned = x.transposed();
  for (const MatrixView& view : {x.view(), turned.view().transposed()}) {
    const LineScales shared = line_scales(scale_data_by(view, 0, 5), 5);
    EXPECT_EQ(shared.sums, alone.sums);
    EXPECT_EQ(shared.finest_detail, alone.finest_detail);
  }
}

TEST(HostPasses, FindTheLargestEntryWhereverItLies) {
  constexpr Index kLength = 150;
  for (Index place = 0; place < kLength; ++place) {
    std::vector<std::uint8_t> bytes(2 * kLength, 3);
    std::vector<float> floats(kLength, 3);
    bytes[2 * place] = 200;
    floats[place] = 200;
    ASSERT_EQ(check_entries(MatrixView::column_major(bytes.data(), {2 * kLength, 1}), {}, 1).largest, 200);
    ASSERT_EQ(check_entries(MatrixView(bytes.data(), {kLength, 1}, 2, 2 * kLength), {}, 1).largest, 200);
    ASSERT_EQ(check_entries(MatrixView::column_major(floats.data(), {kLength, 1}), {}, 1).largest, 200);
  }
}

TEST(HostPasses, WidenRowsOfAnyShapeAndType) {
  const Matrix x = mapped(random_matrix(23, 21, 1), [](double value) { return std::floor(200 * value); });
  const std::vector<std::uint8_t> bytes(x.values().begin(), x.values().end());
  for (const MatrixView& stored : {x.view(), MatrixView::column_major(bytes.data(), x.shape())}) {
    for (const Shape shape : {Shape{3, 2}, Shape{8, 4}, Shape{16, 19}, Shape{19, 22}}) {
      const MatrixView part = stored.transposed().block(1, 1, shape);
      Matrix wide(shape.rows, shape.columns);
      widen(part, -3, wide.data());
      EXPECT_TRUE(all_near(wide, Matrix(part, -3), 0));
    }
  }
}

}  // namespace
}  // namespace snmf::test
