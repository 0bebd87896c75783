// The host's passes over X give the right numbers, and the same bits in any layout and on any threads.
#include <gtest/gtest.h>

#include <barrier>
#include <future>

#include "host/core/blocks.hpp"
#include "host/core/checks.hpp"
#include "host/core/network.hpp"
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

Matrix counting_with_a_hole() {
  Matrix x(130, 300);
  for (Index i = 0; i < x.rows() * x.columns(); ++i) x.data()[i] = static_cast<double>(i % 17);
  x(129, 200) = -NAN;
  return x;
}

TEST(HostPasses, HashAsTheReleasesDid) {
  EXPECT_EQ(hash_of_matrix(counting_with_a_hole().view()), "b8a6e8c9fc2435af5db82e9f9a308588");
}

TEST(HostPasses, SumInSolverUnitsAtAnyScale) {
  const Matrix x = matrix({{3, -1}, {NAN, 2}});
  for (const int exponent : {-1070, -500, 0, 399, 1000}) {
    const EntryScan scan = scan_entries(Matrix(x.view(), exponent).view());
    EXPECT_EQ(scan.exponent(), -1 - exponent);
    EXPECT_EQ(scan.missing, 1);
    EXPECT_EQ(scan.sum, 2.5);
    EXPECT_EQ(scan.squares, 3.5);
  }
}

/// Ranks that are threads, and can only exchange.
class ThreadRank final : public Network {
 public:
  ThreadRank(int rank, std::vector<std::string>& values, std::barrier<>& all)
      : rank_(rank), values_(values), all_(all) {}

  [[nodiscard]] Place place() const override { return {rank_, static_cast<int>(values_.size())}; }
  std::vector<std::string> exchange(const std::string& value) override {
    values_[rank_] = value;
    all_.arrive_and_wait();
    return values_;
  }
  void send(int /*to*/, std::string /*bytes*/) override {}
  std::optional<Message> receive() override { return {}; }
  void flush() override {}
  void close() override {}

 private:
  int rank_;
  std::vector<std::string>& values_;
  std::barrier<>& all_;
};

TEST(HostPasses, ShareAScanOverRanksThatEachReadOnlyTheirPart) {
  const Matrix x = times(counting_with_a_hole(), 0.1);
  const EntryScan alone = scan_entries(x.view(), {.hashes = true});
  // Three strips, so the last rank has none.
  constexpr int kRanks = 4;
  std::vector<std::string> values(kRanks);
  std::barrier all(kRanks);
  const auto scan_as = [&](int rank) {
    Matrix own = x;
    for (Index j = 0; j < x.columns(); ++j) own(0, j) = j / snmf::Blocks::kSide == rank ? x(0, j) : -1;
    ThreadRank network(rank, values, all);
    return scan_entries(own.view(), {1, true, &network});
  };
  std::vector<std::future<EntryScan>> scans(kRanks);
  for (int rank = 0; rank < kRanks; ++rank) scans[rank] = std::async(std::launch::async, scan_as, rank);
  for (auto& each : scans) {
    const EntryScan scan = each.get();
    EXPECT_EQ(std::tie(scan.hash, scan.least, scan.largest, scan.missing, scan.sum, scan.squares),
              std::tie(alone.hash, alone.least, alone.largest, alone.missing, alone.sum, alone.squares));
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
