#include "host/engine/measure_rates.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "host/core/stopwatch.hpp"
#include "host/engine/engine.hpp"
#include "host/solve/cost_model.hpp"

namespace snmf {
namespace {

using kernels::FusedForm;

/// A small job whose time depends mostly on one constant.
struct Probe {
  double* constant;
  Shape shape;
  Index rank;
  Index restarts;
  Path path = Path::kGeneral;
  Precision precision = Precision::kFloat32;
  int threads = 1;

  [[nodiscard]] Options options() const {
    Options result;
    result.rank = rank;
    result.restarts = restarts;
    result.path = path;
    result.precision = precision;
    result.resources.threads = threads;
    result.sparseness_h = 0.5;
    result.momentum = path == Path::kGeneral;
    result.tol = 0;
    result.verdict = Judge::kNever;
    return result;
  }
};

/// The first iterations are unlike the rest: their sweeps are exact, and they are checked more often.
constexpr Index kUnusualIterations = 8;

double timed_iteration(const kernels::Backend& backend, const Probe& probe, double seconds) {
  const std::vector<float> entries = uniform_entries(probe.shape);
  const MatrixView x = MatrixView::column_major(entries.data(), probe.shape);
  Options options = probe.options();
  if (probe.path == Path::kFused) {
    const auto solve = [&](Index iterations) {
      options.max_iter = iterations;
      return factorize_on(place_on(backend, {probe.shape}, options), x, options).solve_seconds;
    };
    return 1 / rate_by_difference(solve, seconds, kUnusualIterations);
  }
  // A whole fit of a large probe would spend far longer on its checks than on its iterations.
  const kernels::ScaledData data = scale_data(x, 1);
  const auto run = backend.open(problem_of(probe.shape, options), data, probe.restarts);
  std::vector<Index> restarts(probe.restarts);
  std::iota(restarts.begin(), restarts.end(), 0);
  run->start(restarts, {});
  run->advance(kUnusualIterations);
  const auto advance = [&](Index iterations) {
    const Stopwatch watch;
    run->advance(iterations);
    return watch.seconds();
  };
  return 1 / rate_by_difference(advance, seconds);
}

double predicted_iteration(const Probe& probe, const Rates& rates, Device device) {
  const auto seconds_for = [&](Index iterations) {
    Options options = probe.options();
    options.max_iter = iterations;
    Workload workload;
    add_fit(workload, {probe.shape}, options);
    const Crew crew{probe.threads};
    return device == Device::kCpu ? seconds_on_cpu(workload, rates, crew)
                                  : seconds_on_cards(workload, rates, shipped_cpu_rates(), crew);
  };
  return seconds_for(2) - seconds_for(1);
}

/// Changes the probes' constants, which are in `rates`, until the model predicts the probes' times.
void fit_to_probes(const kernels::Backend& backend, std::span<const Probe> probes, const Rates& rates,
                   double seconds) {
  // A probe depends a little on the others' constants too, so each is moved part of the way in turn.
  constexpr int kRounds = 100;
  // Where noise hides a constant's part of the time, it must not run off to nothing or to infinity.
  constexpr double kLeastShare = 0.1;
  constexpr double kNudge = 1.01;
  std::vector<double> timed;
  for (const Probe& probe : probes) timed.push_back(timed_iteration(backend, probe, seconds));
  for (int round = 0; round < kRounds; ++round) {
    for (std::size_t i = 0; i < probes.size(); ++i) {
      const Probe& probe = probes[i];
      const double constant = *probe.constant;
      const double predicted = predicted_iteration(probe, rates, backend.device());
      *probe.constant = constant * kNudge;
      const double nudged = predicted_iteration(probe, rates, backend.device());
      // The constant's share of the time: negative for a rate, and positive for a duration.
      const double share = std::log(nudged / predicted) / std::log(kNudge);
      const bool is_hidden = std::abs(share) < kLeastShare && timed[i] < predicted;
      *probe.constant =
          is_hidden ? constant : constant * std::pow(timed[i] / predicted, std::copysign(0.5, share));
    }
  }
}

double timed_loading(const kernels::Backend& backend, Shape shape) {
  const std::vector<float> entries = uniform_entries(shape);
  const kernels::ScaledData data = scale_data(MatrixView::column_major(entries.data(), shape), 1);
  const kernels::Problem problem = problem_of(shape, Probe{nullptr, shape, 1, 1}.options());
  const auto load = [&] {
    const Stopwatch watch;
    backend.open(problem, data, 1)->advance(0);
    return watch.seconds();
  };
  return shape.cells() / std::min(load(), load());
}

}  // namespace

double rate_by_difference(const std::function<double(Index)>& seconds_for, double seconds, Index least) {
  const double fixed = std::min(seconds_for(least), seconds_for(least));
  // A difference much smaller than that would be lost in its noise.
  const double wanted = std::max(seconds, 2 * fixed);
  Index count = least;
  const auto more_seconds = [&] { return seconds_for(least + count) - fixed; };
  double taken = more_seconds();
  while (taken < wanted / 2) {
    count = static_cast<Index>(static_cast<double>(count) * std::clamp(wanted / taken, 2.0, 16.0));
    taken = more_seconds();
  }
  std::array times{taken, more_seconds(), more_seconds()};
  std::ranges::sort(times);
  // If the machine was busy for the short runs, the later differences may be no more than noise.
  return static_cast<double>(count) / std::max(times[1], wanted / 4);
}

Rates measure_cpu_rates(double seconds) {
  constexpr Shape kLarge{2000, 2000};
  const kernels::Backend& cpu = *cpus().front();
  Rates rates = shipped_cpu_rates();
  Rates::Fused& lane = rates.of(FusedForm::kLane);
  Rates::Fused& thread = rates.of(FusedForm::kThread);
  std::vector<Probe> probes{{&rates.read_bytes, kLarge, 2, 1},
                            {&rates.product_operations, {1000, 1000}, 32, 1},
                            {&rates.sweep_operations, {20, 2000}, 10, 4},
                            {&rates.float64_share, {500, 500}, 32, 1, Path::kGeneral, Precision::kFloat64},
                            {&lane.operations, {10, 50}, 5, 256, Path::kFused},
                            {&lane.lone_operations, {10, 50}, 5, 1, Path::kFused},
                            {&thread.operations, {40, 400}, 8, 16, Path::kFused}};
  if (const int threads = thread_count({}); threads > 1) {
    probes.push_back(
        {&rates.thread_gain, {10, 50}, 5, Index{256} * threads, Path::kFused, Precision::kFloat32, threads});
  }
  // One restart has the whole thread anyway.
  thread.lone_operations = HUGE_VAL;
  fit_to_probes(cpu, probes, rates, seconds);
  thread.lone_operations = thread.operations;
  rates.loaded_entries = timed_loading(cpu, kLarge);
  return rates;
}

Rates measure_card_rates(const kernels::GpuBackend& gpu, double module_seconds, double seconds) {
  // Larger than any card's cache.
  constexpr Shape kLarge{8192, 4096};
  const GpuUse use;
  Rates rates = shipped_card_rates(gpu.peaks());
  const auto seconds_to_prove = [&](Path path) {
    const Stopwatch watch;
    prove(gpu, path);
    return watch.seconds();
  };
  rates.start_seconds = module_seconds + seconds_to_prove(Path::kFused);
  rates.blas_start_seconds = seconds_to_prove(Path::kGeneral);
  std::vector<Probe> probes{
      {&rates.launch_seconds, {128, 256}, 8, 1},
      {&rates.read_bytes, kLarge, 2, 1},
      {&rates.product_operations, {4096, 4096}, 32, 32},
      {&rates.sweep_operations, {128, 2048}, 32, 256},
      {&rates.float64_share, {2048, 2048}, 32, 32, Path::kGeneral, Precision::kFloat64}};
  const auto add_form = [&](FusedForm form, Shape shape, Index rank, Index filling) {
    probes.push_back({&rates.of(form).operations, shape, rank, filling, Path::kFused});
    probes.push_back({&rates.of(form).lone_operations, shape, rank, 1, Path::kFused});
  };
  add_form(FusedForm::kRegisters, {10, 50}, 5, 65536);
  add_form(FusedForm::kWarp, {32, 128}, 8, 16384);
  add_form(FusedForm::kBlock, {40, 400}, 8, 4096);
  fit_to_probes(gpu, probes, rates, seconds);
  rates.loaded_entries = timed_loading(gpu, kLarge);
  return rates;
}

std::vector<float> uniform_entries(Shape shape) {
  std::minstd_rand random(1);
  std::vector<float> entries(shape.rows * shape.columns);
  for (float& entry : entries) entry = static_cast<float>(random()) * 0x1p-31F;
  return entries;
}

}  // namespace snmf
