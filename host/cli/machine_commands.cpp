#include "host/cli/machine_commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "host/core/blas.hpp"
#include "host/core/checks.hpp"
#include "host/core/json.hpp"
#include "host/core/names.hpp"
#include "host/core/stopwatch.hpp"
#include "host/engine/engine.hpp"
#include "host/engine/measure_rates.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/rate_cache.hpp"
#include "snmf/version.hpp"

namespace snmf {
namespace {

struct Work {
  Shape shape;
  Index rank;
  std::optional<double> sparseness_w = std::nullopt;
  Loss loss = Loss::kFrobenius;

  [[nodiscard]] std::string name() const {
    return fmt::format("{} x {}, rank {}{}{}", shape.rows, shape.columns, rank,
                       sparseness_w ? fmt::format(", s_W {}", *sparseness_w) : "",
                       loss == Loss::kKl ? ", KL" : "");
  }

  [[nodiscard]] Options options() const {
    Options result;
    result.rank = rank;
    result.sparseness_w = sparseness_w;
    result.loss = loss;
    result.tol = 0;
    result.verdict = Judge::kNever;
    return result;
  }
};

class Bench {
 public:
  explicit Bench(const BenchSettings& settings) : settings_(settings) {
    resources_.threads = settings.threads;
    check_resources(resources_);
    threads_ = thread_count(resources_);
  }

  Json run() {
    const Stopwatch loading;
    gpus();
    const double module_seconds = loading.seconds();
    Json results{{"version", kVersion},
                 {"cpu", cpus().front()->description()},
                 {"threads", threads_},
                 {"gpu", gpus().backends.empty() ? Json() : Json(gpus().backends.front()->description())}};
    say(fmt::format("snmf {} on {}, threads: {}; GPU: {}\nMedians of three, in float32.\n", kVersion,
                    cpus().front()->description(), threads_,
                    results["gpu"].is_null() ? "none" : results["gpu"].get<std::string>()));
    results["rates"] = rates(module_seconds);
    results["limits"] = limits();
    say("\nIterations a second, summed over restarts");
    for (const auto& [work, restarts] :
         {std::pair(Work{{361, 2429}, 49, 0.8}, 1), std::pair(Work{{361, 2429}, 49, 0.8}, 16),
          std::pair(Work{{10304, 400}, 25, 0.75}, 1), std::pair(Work{{361, 2429}, 49, {}, Loss::kKl}, 1)}) {
      results["large"].push_back(large(work, restarts, results["limits"]["sgemm_gflops"]));
    }
    say("\nRestarts a second, at 200 iterations");
    for (const Work& work : {Work{{4, 10}, 4}, Work{{10, 50}, 5}, Work{{20, 200}, 5}, Work{{64, 64}, 8},
                             Work{{64, 128}, 8}, Work{{128, 128}, 4}, Work{{256, 256}, 8}})
      results["small"].push_back(small(work));
    return results;
  }

 private:
  void say(const std::string& line) const {
    if (!settings_.as_json) fmt::print("{}\n", line), std::fflush(stdout);
  }

  [[nodiscard]] double rate_of(const std::function<double(Index)>& seconds_for, Index least = 1) const {
    return rate_by_difference(seconds_for, settings_.seconds, least);
  }

  /// Measures the constants by which `auto` chooses, and keeps them. Cards that are not visible keep theirs.
  [[nodiscard]] Json rates(double module_seconds) const {
    // There are about twenty to measure.
    const double seconds = settings_.seconds / 3;
    const std::filesystem::path path = rates_path();
    MeasuredRates measured = read_rates(path);
    std::set<std::string> models;
    for (const auto& gpu : gpus().backends) {
      if (models.insert(gpu->description()).second)
        measured.cards[gpu->description()] = measure_card_rates(as_gpu(*gpu), module_seconds, seconds);
    }
    measured.cpu = measure_cpu_rates(seconds);
    if (path.empty()) return rates_json(measured);
    try {
      write_rates(path, measured);
      say(fmt::format("The rates by which auto chooses a device are now in {}", path.string()));
    } catch (const std::system_error& error) {
      fmt::print(stderr, "note: the rates were not kept ({}); name another file in SNMF_RATES\n",
                 error.what());
    }
    return rates_json(measured);
  }

  template <class F>
  double calls_a_second(F f) const {
    return rate_of([&](Index count) {
      const Stopwatch watch;
      for (Index i = 0; i < count; ++i) f();
      return watch.seconds();
    });
  }

  [[nodiscard]] Json limits() const {
    constexpr int kSize = 2048;
    const std::vector<float> a = uniform_entries({kSize, Index{8} * kSize});
    std::vector<float> out(a.size());
    reserve_blas_buffers(1, threads_);
    const BlasThreads blas(threads_);
    const double gflops = 2e-9 * std::pow(kSize, 3) * calls_a_second([&] {
                            cblas_sgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, kSize, kSize, kSize, 1,
                                        a.data(), kSize, a.data(), kSize, 0, out.data(), kSize);
                          });
    const double gigabytes = 2e-9 * static_cast<double>(a.size() * sizeof(float)) * calls_a_second([&] {
                               std::memcpy(out.data(), a.data(), a.size() * sizeof(float));
                             });
    say(fmt::format("SGEMM: {:.0f} GFLOP/s (OpenBLAS, {}). Copying on one thread: {:.1f} GB/s", gflops,
                    openblas_get_corename(), gigabytes));
    return {{"sgemm_gflops", gflops}, {"copy_gb_per_s", gigabytes}};
  }

  /// Every result is rechecked in float64 before `factorize` returns.
  [[nodiscard]] double solve_seconds(const std::vector<float>& x, Shape shape, Options options,
                                     Device device) const {
    options.resources = resources_;
    options.resources.device = device;
    return factorize(MatrixView::column_major(x.data(), shape), options,
                     {{}, [](const std::string&, std::span<const RestartRecord>) {}})
        .solve_seconds;
  }

  [[nodiscard]] Json large(const Work& work, Index restarts, double sgemm_gflops) const {
    const std::vector<float> x = uniform_entries(work.shape);
    Options options = work.options();
    options.restarts = restarts;
    // These are unlike the rest: their sweeps are exact, and they are checked more often.
    constexpr Index kFirstIterations = 8;
    const auto rate_on = [&](Device device) {
      return static_cast<double>(restarts) * rate_of(
                                                 [&](Index count) {
                                                   return options.max_iter = count,
                                                          solve_seconds(x, work.shape, options, device);
                                                 },
                                                 kFirstIterations);
    };
    const double rate = rate_on(Device::kCpu);
    const double share = rate * 1e-9 * loss_traits(work.loss).operations_per_entry * work.shape.cells() *
                         static_cast<double>(work.rank) / sgemm_gflops;
    Json result{{"work", work.name()}, {"restarts", restarts}, {"cpu", rate}, {"share_of_sgemm", share}};
    std::string line = fmt::format("  {:<32} x{:<3} CPU {:>7.0f} ({:.0f}% of SGEMM)", work.name(), restarts,
                                   rate, 100 * share);
    if (!gpus().backends.empty())
      line += fmt::format(", GPU {:.0f}", (result["gpu"] = rate_on(Device::kCuda)).get<double>());
    say(line);
    return result;
  }

  [[nodiscard]] Json small(const Work& work) const {
    const std::vector<float> x = uniform_entries(work.shape);
    Options options = work.options();
    const Path chosen = resolve({work.shape}, options).path;
    options.max_iter = 200;
    const auto rate_on = [&](Path path, Device device) {
      options.path = path;
      return rate_of(
          [&](Index count) {
            return options.restarts = count, solve_seconds(x, work.shape, options, device);
          },
          16);
    };
    const double fused = rate_on(Path::kFused, Device::kCpu);
    const double general = rate_on(Path::kGeneral, Device::kCpu);
    Json result{{"work", work.name()},
                {"cells", work.shape.cells()},
                {"fused", fused},
                {"general", general},
                {"auto", name_of(chosen)}};
    std::string line = fmt::format("  {:<20} fused {:>8.0f}, general {:>6.0f} (auto takes {})", work.name(),
                                   fused, general, name_of(chosen));
    if (!gpus().backends.empty())
      line += fmt::format(", GPU {:.0f}", (result["gpu"] = rate_on(chosen, Device::kCuda)).get<double>());
    say(line);
    return result;
  }

  BenchSettings settings_;
  Resources resources_;
  int threads_;
};

}  // namespace

// Times SGEMM and memcpy as baselines, then the solvers, and both paths that `auto` chooses between.

void run_bench(const BenchSettings& settings) {
  const Json results = Bench(settings).run();
  if (settings.as_json) fmt::print("{}", json_file_text(results));
}

void run_devices() {
  const DeviceSurvey survey = survey_devices();
  Device previous = Device::kAuto;
  for (const DeviceReport& report : survey.devices) {
    fmt::print("{:<5} {}{}: self-check {}\n", name_of(report.device), report.description,
               report.device == previous ? "" : " (used)",
               report.failure.empty() ? "passed" : "FAILED: " + report.failure);
    previous = report.device;
  }
  if (!survey.why_no_gpu.empty()) fmt::print("cuda  none: {}\n", survey.why_no_gpu);
  if (!std::ranges::all_of(survey.devices,
                           [](const DeviceReport& report) { return report.failure.empty(); })) {
    throw std::runtime_error("a device failed its self-check");
  }
}

}  // namespace snmf
