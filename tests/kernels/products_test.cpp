// A back end's products with X and its Gram matrices, at the sizes where their work is cut up differently.
#include "tests/support/on_backend.hpp"

namespace snmf::test {
namespace {

using kernels::kH;
using kernels::kW;

SNMF_ON_EVERY_BACKEND(Products, Path::kGeneral);

testing::AssertionResult multiplies(const kernels::Backend& backend, const DataView& stored, const Matrix& x,
                                    const Options& options, Index columns, double tolerance) {
  kernels::Problem problem = problem_of(x.shape(), options, stored.size().nonzeros);
  problem.threads = 3;
  const auto run = backend.open(problem, scale_data_by(stored, 0, 1), 1);
  const Matrix h = random_matrix(x.columns(), columns, 2);
  const Matrix w = random_matrix(x.rows(), columns, 3);
  const auto is_right = all_near(run->data_product(kW, h), reference::product(x, h), tolerance);
  return is_right ? all_near(run->data_product(kH, w), reference::product(x.transposed(), w), tolerance)
                  : is_right;
}

TEST_P(Products, OfASparseMatrixAreRightAtAnyRank) {
  for (const Shape shape : {Shape{3, 150}, Shape{70, 5}, Shape{20, 21}}) {
    const Matrix x = mostly_zero(shape.rows, shape.columns, 1);
    for (const Index rank : {1, 12, 13, 32, 33, 130}) {
      // The last column takes a product of its own.
      ASSERT_TRUE(
          multiplies(backend(), sparse_of(x), x, options_for(rank), rank + 1, by_precision(2e-5, 1e-13)))
          << shape.rows << " rows at rank " << rank;
    }
  }
}

TEST_P(Products, OfADenseMatrixAreRightWhenSeveralThreadsSendIt) {
  const Matrix wider = random_matrix(1003, 401, 1);
  // No line is contiguous, and the threads' shares end within lines.
  const MatrixView stored(wider.data(), {401, 501}, 1003, 2);
  const MatrixView contiguous = wider.view().block(1, 0, {1001, 401});
  for (const MatrixView& x : {stored, contiguous})
    EXPECT_TRUE(multiplies(backend(), x, Matrix(x), options_for(2), 2, by_precision(2e-3, 1e-11)));
}

TEST_P(Products, GiveTheGramMatrixOfAnyShape) {
  for (const Shape shape : {Shape{1, 3}, Shape{5, 257}, Shape{18, 771}, Shape{124, 65}, Shape{125, 9}}) {
    const Matrix x = random_matrix(2, shape.columns, 1);
    const kernels::Problem problem = problem_of(x.shape(), options_for(shape.rows));
    const auto block = backend().open_block(problem, scale_data_by(x.view(), 0, 1));
    const Matrix w = random_matrix(2, shape.rows, 2, 0.1F);
    const Matrix gram = block->pass(kernels::HeldOnHost(w), 1, false).gram->fetched();
    kernels::with_number(precision(), [&]<class T>(T) {
      std::vector<T> codes(shape.rows * shape.columns);
      block->save_codes(reinterpret_cast<std::uint8_t*>(codes.data()));
      const Matrix h(MatrixView::column_major(codes.data(), shape));
      const Matrix expected = reference::product(h, h.transposed());
      EXPECT_TRUE(all_near(gram, expected, by_precision(2e-6, 1e-14) * std::ranges::max(expected.values())))
          << "at rank " << shape.rows;
    });
  }
}

}  // namespace
}  // namespace snmf::test
