// Default settings on real faces, on the device that `auto` picks.
#include "host/io/input.hpp"
#include "snmf/snmf.hpp"
#include "tests/reference/reference.hpp"
#include "tests/support/scratch.hpp"

namespace snmf::test {
namespace {

Options options_for(Index rank, double sparseness_w) {
  Options options;
  options.rank = rank;
  options.sparseness_w = sparseness_w;
  return options;
}

double checked_error(const LoadedMatrix& x, const Options& options) {
  const Result result = factorize(x.view(), options);
  for (Index k = 0; k < options.rank; ++k) {
    EXPECT_NEAR(reference::sparseness(reference::column(result.w, k)), options.sparseness_w.value_or(-1),
                1e-5);
  }
  EXPECT_EQ(result.best.dead_components, 0);
  return reference::relative_error(Matrix(x.view()), result.w, result.h);
}

TEST(RealFaces, CbclReachesItsErrorAndStopsWithinOnePercentOfALongRun) {
  SNMF_NEED_DATA("cbcl/cbcl.npy");
  const LoadedMatrix x = open_input(data_path("cbcl/cbcl.npy")).load();
  Options options = options_for(49, 0.8);
  const double error = checked_error(x, options);
  EXPECT_LE(error, 0.089);
  options.tol = 0;
  options.max_iter = 8000;
  EXPECT_LE(error, 1.01 * checked_error(x, options));
}

TEST(RealFaces, TheErrorNeverRisesWhateverTheirUnits) {
  SNMF_NEED_DATA("cbcl/cbcl.npy");
  const Matrix pixels(open_input(data_path("cbcl/cbcl.npy")).load().view());
  Options options;
  options.rank = 12;
  options.tol = 0;
  options.max_iter = 512;
  for (const double gamma : {1.0, 1.1}) {
    Matrix x = pixels;
    std::ranges::transform(x.values(), x.data(), [&](double value) { return std::pow(value / 255, gamma); });
    const std::vector<TracePoint> trace = factorize(x.view(), options).trace;
    for (std::size_t i = 1; i < trace.size(); ++i)
      EXPECT_LE(trace[i].misfit, trace[i - 1].misfit * (1 + 1e-4)) << gamma << ", " << trace[i].iteration;
  }
}

TEST(RealFaces, OrlReachesItsErrors) {
  SNMF_NEED_DATA("orl");
  const LoadedMatrix x = open_input(data_path("orl")).load();
  EXPECT_LE(checked_error(x, options_for(25, 0.75)), 0.197);
  EXPECT_LE(checked_error(x, options_for(25, 0.5)), 0.176);
}

}  // namespace
}  // namespace snmf::test
