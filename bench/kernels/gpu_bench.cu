// Times the shipped CUDA kernels against the card's own limits, and prints a line of JSON for each case.
// Each case is checked before it is timed. With --smoke the sizes are tiny and no time is printed.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <random>
#include <string_view>

#include "host/core/sparseness.hpp"
#include "host/core/stopwatch.hpp"
#include "host/engine/engine.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/byte_grids.hpp"
#include "host/solve/recheck.hpp"
#include "kernels/cuda/cuda_ops.cuh"
#include "kernels/solvers/wave.hpp"

namespace snmf::kernels::gpu {
namespace {

bool smoke = false;

/// Larger matrices repeat themselves.
constexpr Index kMostDrawn = Index{1} << 25;

/// The median of a few runs, after one that warms up. `work` must wait for the card.
template <class F>
double seconds_for(F work) {
  std::vector<double> times;
  for (int run = 0; run < (smoke ? 2 : 8); ++run) {
    const Stopwatch watch;
    work();
    if (run > 0) times.push_back(watch.seconds());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

std::vector<float> uniform_values(Index count) {
  std::minstd_rand random(1);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random()) * 0x1p-31F;
  return values;
}

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

/// The lagged sweep's projection, from no threshold and from the last one, against a copy of the same
/// vectors.
void time_projection(Index length) {
  constexpr double kSparseness = 0.75;
  const CudaDevice device(Card::at(0));
  const Index stride = padded_stride<float>(length);
  const Index count = smoke ? 2 : (Index{1} << 27) / stride;
  const auto targets = device.allocate<float>(stride * count);
  const auto values = device.allocate<float>(stride * count);
  const auto slots = device.allocate<SlotState>(count);
  const auto states = device.allocate<VectorState>(count);
  const auto unknown = device.allocate<VectorState>(count);
  const auto l1 = device.allocate<double>(1);
  device.upload(targets.get(), uniform_values(stride * count).data(), stride * count);
  device.upload(unknown.get(), std::vector<VectorState>(count).data(), count);
  device.upload(l1.get(), std::array{unit_l1(length, kSparseness)}.data(), 1);
  HalfStep<float> step;
  step.rank = 1;
  step.slot_states = slots.get();
  step.targets = {targets.get(), length, stride, 1, stride};
  step.a = {{values.get(), length, stride, 1, stride}, kW, l1.get(), states.get()};
  const auto project = [&](bool is_cold) {
    if (is_cold) device.copy(states.get(), unknown.get(), count);
    device.for_each_vector(count, length, ProjectTargets<float>{step});
    device.wait();
  };
  project(true);
  Matrix last(length, 1);
  download_columns(device, step.a.from_slot(count - 1), last);
  require(std::abs(sparseness(last.values()) - kSparseness) < 1e-5, "a projection missed its sparseness");

  const double cold = seconds_for([&] { project(true); });
  const double warm = seconds_for([&] { project(false); });
  const double copying = seconds_for([&] {
    device.copy(values.get(), targets.get(), stride * count);
    device.wait();
  });
  if (smoke) return;
  const double gigabytes = 2e-9 * sizeof(float) * Shape{stride, count}.cells();
  std::printf(R"({"case": "projection", "length": %ld, "kernel": "%s", "copy_gb_per_s": %.1f, )"
              R"("cold_share_of_copy": %.3f, "warm_share_of_copy": %.3f})"
              "\n",
              length, device.prefers_warps(count, length) ? "warp_per_vector" : "block_per_vector",
              gigabytes / copying, copying / cold, copying / warm);
}

double seconds_for_products(Shape shape, Index columns, Index repeats, bool tf32) {
  const CudaDevice device(Card::at(0));
  const Blas blas(device);
  std::vector<CudaDevice::Buffer<float>> buffers;
  const auto operand = [&](Index rows, Index width) {
    const Index stride = padded_stride<float>(rows);
    float* const data = buffers.emplace_back(device.allocate<float>(stride * width)).get();
    // Zeros would draw less power.
    const Index drawn = std::min(stride * width, kMostDrawn);
    device.upload(data, uniform_values(drawn).data(), drawn);
    for (Index done = drawn; done < stride * width; done += drawn)
      device.copy(data + done, data, std::min(drawn, stride * width - done));
    return Operand<float>{data, stride, 0};
  };
  const auto x = operand(shape.rows, shape.columns);
  const auto w = operand(shape.rows, columns);
  const auto h = operand(shape.columns, columns);
  const auto out = operand(std::max(shape.rows, shape.columns), columns);
  return seconds_for([&] {
    for (Index i = 0; i < repeats; ++i) {
      blas.multiply(CUBLAS_OP_N, {shape.rows, columns, shape.columns, 1, CUBLAS_OP_N, false, tf32}, x, h,
                    out);
      blas.multiply(CUBLAS_OP_T, {shape.columns, columns, shape.rows, 1, CUBLAS_OP_N, false, tf32}, x, w,
                    out);
    }
    device.wait();
  });
}

void time_iteration(Shape shape, Index rank, double sparseness_w, Index restarts, bool tf32 = false) {
  const Index iterations = smoke ? 1 : 10;
  if (smoke) shape = {shape.rows / 100 + 8, 12}, rank = 3, restarts = 2;
  Options options;
  options.rank = rank;
  options.sparseness_w = sparseness_w;
  options.tf32 = tf32;
  // Columns overlap in memory where the matrix would be too large to draw.
  const Index step = std::min(shape.rows, kMostDrawn / shape.columns);
  std::vector<float> x = uniform_values(step * shape.columns + shape.rows);
  for (float& entry : x) entry = std::floor(255 * entry);
  const int threads = problem_of(shape, options).threads;
  ScaledData data = scale_data(MatrixView(x.data(), shape, 1, step), threads);
  // TF32 applies only to products that are not by steps.
  if (!tf32) data = with_byte_grids(std::move(data), rank, threads);
  Wave<CudaOps<float>> wave(problem_of(shape, options), data, restarts, Card::at(0));
  std::vector<Index> numbers(restarts);
  std::iota(numbers.begin(), numbers.end(), 0);
  wave.start(numbers, {});
  const double at_start = wave.slot_fits().front().relative_error;
  wave.advance(iterations);
  require(wave.slot_fits().back().relative_error < at_start, "a restart's error did not fall");

  const double iterating = seconds_for([&] { wave.advance(iterations); });
  const double multiplying = seconds_for_products(shape, rank * restarts, iterations, tf32);
  if (smoke) return;
  std::printf(R"({"case": "iteration", "rows": %ld, "columns": %ld, "rank": %ld, "restarts": %ld, )"
              R"("tf32": %d, "milliseconds": %.4f, "over_two_products": %.3f, "relative_error": %.7f})"
              "\n",
              shape.rows, shape.columns, rank, restarts, tf32 ? 1 : 0,
              1e3 * iterating / static_cast<double>(iterations), iterating / multiplying,
              wave.slot_fits().front().relative_error);
}

void time_fused(Shape shape, Index rank, std::optional<double> sparseness_h, Index restarts) {
  Options options;
  options.rank = rank;
  options.sparseness_h = sparseness_h;
  options.max_iter = smoke ? 2 : 200;
  options.tol = 0;
  if (smoke) restarts = 2;
  const Problem problem = problem_of(shape, options);
  const std::vector<float> x = uniform_values(shape.rows * shape.columns);
  const ScaledData data = scale_data(MatrixView::column_major(x.data(), shape), 1);
  // The module's kernels, since they are too many to compile twice.
  require(!gpus().backends.empty(), "the CUDA module did not load");
  const auto matrix = gpus().backends.front()->hold(data, 1);
  const auto ended = matrix->solve(problem, 0, restarts, {});
  const double rechecked = measure_fit(ended->factors(restarts - 1), data, 1).error();
  require(std::abs(rechecked - ended->records().back().relative_error) < 1e-4,
          "a fused restart's error is wrong");

  const double seconds = seconds_for([&] { static_cast<void>(matrix->solve(problem, 0, restarts, {})); });
  if (smoke) return;
  std::printf(
      R"({"case": "fused", "rows": %ld, "columns": %ld, "rank": %ld, "sparseness_h": %s, "restarts_per_s": %.0f})"
      "\n",
      shape.rows, shape.columns, rank, sparseness_h ? std::to_string(*sparseness_h).c_str() : "null",
      static_cast<double>(restarts) / seconds);
}

/// With a `share` below 1, that share of the cells makes a sparse matrix.
void time_divergence(Shape shape, Index rank, double share, Index restarts) {
  const Index iterations = smoke ? 1 : 10;
  if (smoke) shape = {40, 30}, rank = 3, restarts = 2;
  const std::vector<float> x = uniform_values(shape.rows * shape.columns);
  std::vector<SparseMatrix::Entry> entries;
  for (Index i = 0; share < 1 && i < std::ssize(x); ++i) {
    if (x[i] < share)
      entries.push_back({static_cast<int>(i % shape.rows), static_cast<int>(i / shape.rows), x[i]});
  }
  const SparseMatrix sparse(shape, std::move(entries));
  Options options;
  options.rank = rank;
  options.loss = Loss::kKl;
  const ScaledData data =
      scale_data(share < 1 ? DataView(sparse) : MatrixView::column_major(x.data(), shape), 1);
  Wave<CudaOps<float>> wave(problem_of(shape, options, sparse.nonzeros()), data, restarts, Card::at(0));
  std::vector<Index> numbers(restarts);
  std::iota(numbers.begin(), numbers.end(), 0);
  wave.start(numbers, {});
  wave.advance(iterations);
  const SlotFit best = wave.slot_fits().front();
  require(std::abs(measure_fit(wave.snapshot(best.slot).factors, data, 1, Loss::kKl).misfit() - best.misfit) <
              1e-4,
          "a divergence is wrong");

  const double seconds = seconds_for([&] { wave.advance(iterations); });
  if (smoke) return;
  std::printf(
      R"({"case": "kl", "rows": %ld, "columns": %ld, "nonzeros": %ld, "rank": %ld, "restarts": %ld, "milliseconds": %.4f})"
      "\n",
      shape.rows, shape.columns, sparse.nonzeros(), rank, restarts,
      1e3 * seconds / static_cast<double>(iterations));
}

/// Runs a case in a process of its own, since a crash or a GPU fault would end every later case too.
bool passes(const char* name, const std::function<void()>& time_it) {
  constexpr unsigned kMostSeconds = 40;
  const pid_t child = fork();
  if (child == 0) {
    if (!smoke) alarm(kMostSeconds);
    try {
      time_it();
    } catch (const std::exception& error) {
      std::printf("%s: %s\n", name, error.what());
      std::_Exit(1);
    }
    std::_Exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  if (status != 0)
    std::printf("%s FAILED%s%s\n", name, WIFSIGNALED(status) ? ": " : "",
                WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
  return status == 0;
}

/// The cases that have targets come first.
int count_failures() {
  int failures = 0;
  const auto run = [&](const char* name, const std::function<void()>& f) {
    failures += passes(name, f) ? 0 : 1;
  };
  run("4 x 10, constrained", [] { time_fused({4, 10}, 4, 0.5, 1'000'000); });
  run("CBCL, 256 restarts", [] { time_iteration({361, 2429}, 49, 0.8, 256); });
  run("200,000 faces", [] { time_iteration({16384, 200'000}, 100, 0.75, 1); });
  run("10 x 50, constrained", [] { time_fused({10, 50}, 5, 0.3, 100'000); });
  run("4 x 10, free", [] { time_fused({4, 10}, 4, {}, 1'000'000); });
  run("20 x 200, free", [] { time_fused({20, 200}, 5, {}, 30'000); });
  run("50 x 500, constrained", [] { time_fused({50, 500}, 10, 0.5, 4000); });
  run("CBCL, 1 restart", [] { time_iteration({361, 2429}, 49, 0.8, 1); });
  for (const Index restarts : {1, 16}) run("ORL", [=] { time_iteration({10304, 400}, 25, 0.75, restarts); });
  run("dense KL", [] { time_divergence({361, 2429}, 49, 1, 16); });
  run("sparse KL", [] { time_divergence({16000, 2500}, 450, 0.015, 1); });
  for (const Index length : {361, 1024, 2429, 10304, 100'000})
    run("projection", [=] { time_projection(length); });
  run("200,000 faces, TF32", [] { time_iteration({16384, 200'000}, 100, 0.75, 1, true); });
  return failures;
}

}  // namespace
}  // namespace snmf::kernels::gpu

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  snmf::kernels::gpu::smoke = argc > 1 && std::string_view(argv[1]) == "--smoke";
  return snmf::kernels::gpu::count_failures() == 0 ? 0 : 1;
}
