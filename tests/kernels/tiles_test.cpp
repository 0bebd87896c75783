// X in every stored type and layout, held once or twice or passing through in panels.
#include "host/io/loaded_matrix.hpp"
#include "tests/support/on_backend.hpp"

namespace snmf::test {
namespace {

SNMF_ON_EVERY_BACKEND(Tiles, Path::kGeneral);

template <class T>
LoadedMatrix stored_as(const Matrix& x, bool is_row_major, Storage keep) {
  EntryPointer entries = static_cast<T*>(nullptr);
  LoadedMatrix stored = LoadedMatrix::allocate(x.shape(), is_row_major, keep, entries);
  (is_row_major ? x.view().transposed() : x.view())
      .copy_to(std::get<T*>(entries), is_row_major ? x.columns() : x.rows());
  return stored;
}

Matrix grey_levels(Shape shape) {
  Matrix x = random_matrix(shape.rows, shape.columns, 1);
  std::ranges::transform(x.values(), x.data(), [](double value) { return std::floor(255 * value); });
  return x;
}

/// H after an iteration, and then its misfit.
Vector outcome(const kernels::Backend& backend, const MatrixView& x, const Options& options, int copies) {
  kernels::Problem problem = problem_of(x.shape(), options);
  problem.copies = copies;
  problem.panel_cells = kernels::kSmallPanel;
  const auto run = backend.open(problem, scale_data(x, 1), 1);
  run->start(std::array<Index, 1>{0}, {});
  run->advance(1);
  Vector numbers = run->snapshot(0).factors[kernels::kH].values();
  numbers.push_back(run->slot_fits()[0].misfit);
  return numbers;
}

TEST_P(Tiles, GiveTheResultOfAResidentMatrix) {
  const bool on_cpu = backend().device() == Device::kCpu;
  // The stand-in is slow. The long matrix has sums in segments.
  const auto shapes = on_cpu ? std::vector<Shape>{{530, 515}, {21, 17000}} : std::vector<Shape>{{530, 9}};
  for (const Shape shape : shapes) {
    const Matrix x = grey_levels(shape);
    for (const Loss loss : {Loss::kFrobenius, Loss::kKl}) {
      Options options = options_for(3);
      options.loss = loss;
      const Vector expected = outcome(backend(), x.view(), options, 2);
      const double tolerance = on_cpu ? 0 : by_precision(1e-4, 1e-12);
      for (const LoadedMatrix& stored :
           {stored_as<std::uint8_t>(x, true, Storage::kOnDisk),
            stored_as<std::uint16_t>(x, false, Storage::kInMemory),
            stored_as<float>(x, false, Storage::kOnDisk), stored_as<double>(x, true, Storage::kInMemory)}) {
        for (const int copies : {0, 1})
          ASSERT_TRUE(all_near(outcome(backend(), stored.view(), options, copies), expected, tolerance))
              << copies;
      }
    }
  }
}

TEST_P(Tiles, CutARowAndAColumnAlike) {
  Matrix x = grey_levels({7, 530});
  x(3, 520) = NAN;
  const LoadedMatrix by_rows = stored_as<float>(x, true, Storage::kOnDisk);
  EXPECT_TRUE(all_near(outcome(backend(), by_rows.view(), options_for(2), 0),
                       outcome(backend(), x.view(), options_for(2), 2), by_precision(1e-4, 1e-12)));
}

TEST(Tiling, IsPlannedWhenACopyWouldNotFit) {
  Options options;
  options.rank = 10;
  options.resources.device = Device::kCpu;
  const DataSize faces{{16384, 200'000}, 1, 0, 0, true};
  options.resources.memory_limit = std::uint64_t{1} << 30;
  const Plan plan = plan_factorization(faces, options);
  EXPECT_EQ(plan.working_copies, 0);
  EXPECT_LT(plan.host_bytes, 1 << 30);
  options.path = Path::kGeneral;
  EXPECT_EQ(plan_factorization({{8064, 2414}, 1}, options).working_copies, 1);
  EXPECT_EQ(plan_factorization({{361, 2429}, 1}, options).working_copies, 2);
}

}  // namespace
}  // namespace snmf::test
