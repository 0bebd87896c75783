// The two kernels that matter, from the plain way up to the one that is shipped. Each rung is checked, then
// timed.
#include <benchmark/benchmark.h>

#include "host/core/blas.hpp"
#include "host/solve/backends.hpp"
#include "kernels/cpu/banded_data.hpp"
#include "kernels/solvers/coordinate.hpp"
#include "kernels/solvers/project_vectors.hpp"
#include "tests/reference/reference.hpp"
#include "tests/support/matrices.hpp"

namespace snmf::kernels::cpu {
namespace {

constexpr double kSparseness = 0.75;

template <class Level>
bool runs_here(benchmark::State& state) {
  const bool runs =
      std::ranges::any_of(cpus(), [](const auto& cpu) { return cpu->description() == Level::kName; });
  if (!runs) state.SkipWithError("this processor lacks the instructions");
  return runs;
}

/// Times `run` once `result` matches `expected`.
template <class Run, class Result>
void climb(benchmark::State& state, const std::vector<double>& expected, double units, const char* unit,
           Run run, Result result) {
  run();
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!(std::abs(result(i) - expected[i]) <= 1e-4 * (std::abs(expected[i]) + 1e-2)))
      return state.SkipWithError("the result is wrong");
  }
  while (state.KeepRunning()) run(), benchmark::ClobberMemory();
  state.counters[unit] = benchmark::Counter(units, benchmark::Counter::kIsIterationInvariantRate);
}

/// Hoyer's algorithm as published.
void projection_as_published(benchmark::State& state) {
  const std::vector<double> x = test::random_matrix(state.range(0), 1, 1).values();
  std::vector<double> out;
  climb(
      state, reference::project(x, kSparseness), static_cast<double>(x.size()), "entries",
      [&] { out = reference::project(x, kSparseness); }, [&](std::size_t i) { return out[i]; });
}

/// The threshold search in SIMD lanes: from nothing, or as a sweep calls it, from the last threshold.
template <class Level, bool IsWarm>
void projection_by_threshold(benchmark::State& state) {
  if (!runs_here<Level>(state)) return;
  const Index length = state.range(0);
  const Index stride = padded_stride<float>(length);
  const Matrix x = test::random_matrix(length, 1, 1);
  const auto memory = CpuDevice<Level>(1).template allocate<float>(3 * stride);
  const auto stack = [&](Index number) {
    return Stack<float>{memory.get() + number * stride, length, stride, 1, stride};
  };
  x.view().copy_to(stack(0).data, stride);
  const double unit_l1 = reference::l1_for(length, kSparseness);
  float gram = 1;
  VectorState vector;
  HalfStep<float> step;
  step.rank = 1;
  step.product = stack(0);
  step.work = stack(1);
  step.a = {stack(2), kW, &unit_l1, &vector};
  step.gram = {&gram, 1, 1, 1, 1};
  const auto run = [&] {
    if (!IsWarm) vector = {};
    std::copy_n(step.a.data, length, step.work.data);
    LevelTask<Level, UpdatePanel<float>>::run({step, 0, 1}, 0);
  };
  const std::vector<double> expected = reference::project(x.values(), kSparseness);
  const double norm = reference::dot(expected, x.values());
  climb(state, expected, static_cast<double>(length), "entries", run,
        [&](std::size_t i) { return step.a.data[i] / norm; });
}

/// P = X B at the size of the ORL faces, for one restart or many.
struct Product {
  static constexpr Shape kShape{10304, 400};

  explicit Product(Index width)
      : width(width),
        x(test::random_matrix(kShape.rows, kShape.columns, 1)),
        b(test::random_matrix(kShape.columns, width, 2)),
        x_floats(x.values().begin(), x.values().end()),
        b_floats(b.values().begin(), b.values().end()) {}

  template <class Run>
  void time(benchmark::State& state, const float* out, Run run) const {
    const Matrix last(b.view().block(0, width - 1, {kShape.columns, 1}));
    climb(state, reference::product(x, last).values(), 2 * kShape.cells() * static_cast<double>(width),
          "operations", run, [&](std::size_t i) { return out[(width - 1) * kShape.rows + i]; });
  }

  Index width;
  Matrix x;
  Matrix b;
  std::vector<float> x_floats;
  std::vector<float> b_floats;
};

void product_in_loops(benchmark::State& state) {
  const Product product(state.range(0));
  const auto [rows, depth] = Product::kShape;
  std::vector<float> out(rows * product.width);
  product.time(state, out.data(), [&, rows = rows, depth = depth] {
    std::ranges::fill(out, 0);
    for (Index k = 0; k < product.width; ++k) {
      for (Index j = 0; j < depth; ++j) {
        for (Index i = 0; i < rows; ++i)
          out[i + k * rows] += product.x_floats[i + j * rows] * product.b_floats[j + k * depth];
      }
    }
  });
}

/// It packs X anew in every call.
void product_by_openblas(benchmark::State& state) {
  const SerialBlas serial;
  const Product product(state.range(0));
  constexpr int kRows = Product::kShape.rows;
  constexpr int kDepth = Product::kShape.columns;
  std::vector<float> out(kRows * product.width);
  product.time(state, out.data(), [&] {
    cblas_sgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, kRows, static_cast<int>(product.width), kDepth, 1,
                product.x_floats.data(), kRows, product.b_floats.data(), kDepth, 0, out.data(), kRows);
  });
}

/// Over bands that are laid out as they are needed, or once.
template <class Level, int Copies>
void product_in_bands(benchmark::State& state) {
  if (!runs_here<Level>(state)) return;
  const Product product(state.range(0));
  const CpuDevice<Level> device(1);
  Problem problem;
  problem.copies = Copies;
  const BandedData<Level, float> x(device, problem,
                                   {MatrixView::column_major(product.x_floats.data(), Product::kShape)});
  const auto out = device.template allocate<float>(Product::kShape.rows * product.width);
  const Panel whole{0, 0, Product::kShape};
  product.time(state, out.get(), [&] {
    for (Index strip = 0; strip < x.strips(kW, whole); ++strip) {
      x.for_each_block(kW, x.strip(kW, whole, strip), [&](Index row, Index column, const Band<float>& band) {
        LevelKernels<Level, float>::multiply(band, product.b_floats.data() + column, Product::kShape.columns,
                                             product.width, out.get() + row, Product::kShape.rows,
                                             column > 0);
      });
    }
  });
}

template <class Level>
void add_rungs() {
  const auto name = [](const char* rung) { return std::string(rung) + "/" + Level::kName; };
  benchmark::RegisterBenchmark(name("projection/threshold").c_str(), projection_by_threshold<Level, false>)
      ->Arg(361)
      ->Arg(10304);
  benchmark::RegisterBenchmark(name("projection/warm_threshold").c_str(),
                               projection_by_threshold<Level, true>)
      ->Arg(361)
      ->Arg(10304);
  benchmark::RegisterBenchmark(name("product/bands_as_needed").c_str(), product_in_bands<Level, 0>)
      ->Arg(25)
      ->Arg(100);
  benchmark::RegisterBenchmark(name("product/bands_laid_out_once").c_str(), product_in_bands<Level, 1>)
      ->Arg(25)
      ->Arg(100);
}

}  // namespace
}  // namespace snmf::kernels::cpu

int main(int argc, char** argv) {
  using namespace snmf::kernels::cpu;
  benchmark::RegisterBenchmark("projection/as_published", projection_as_published)->Arg(361)->Arg(10304);
  benchmark::RegisterBenchmark("product/loops", product_in_loops)->Arg(25);
  benchmark::RegisterBenchmark("product/openblas", product_by_openblas)->Arg(25)->Arg(100);
  add_rungs<Baseline>();
#ifdef __x86_64__
  add_rungs<Avx2>();
  add_rungs<Avx512>();
#endif
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
