#include "host/solve/cost_model.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/core/method.hpp"
#include "host/solve/blocks/ladder.hpp"
#include "host/solve/plan.hpp"
#include "host/solve/rate_cache.hpp"
#include "host/solve/some_samples.hpp"
#include "host/solve/verdict_budget.hpp"

namespace snmf {
namespace {

/// A batch's time on a whole card or on one thread, and the least that any number of those could take.
struct BatchCost {
  double seconds = 0;
  double least_seconds = 0;
};

double slowdown(const kernels::Problem& problem, const Rates& rates) {
  return problem.precision == Precision::kFloat64 ? 1 / rates.float64_share : 1;
}

double product_operations(const kernels::Problem& problem) {
  return loss_traits(problem.loss).operations_per_entry * problem.dense_shape().cells() *
         static_cast<double>(problem.rank);
}

/// The two products, and for each entry of the factors its part in the Gram matrix, the sweep and the rest.
double fused_operations(const kernels::Problem& problem) {
  constexpr double kForProjection = 20;
  constexpr double kForMomentum = 20;
  const auto rank = static_cast<double>(problem.rank);
  const double each_entry =
      6 * rank + (problem.has_sparseness() ? kForProjection : 0) + (problem.momentum ? kForMomentum : 0);
  return rank * (4 * problem.shape.cells() +
                 static_cast<double>(problem.shape.rows + problem.shape.columns) * each_entry);
}

BatchCost fused_cost(const Fits& fits, const Rates& rates, Device device) {
  // A batch ends with its slowest restart, which takes up to this many times the mean.
  constexpr double kSlowest = 4;
  const kernels::Problem& problem = fits.problem;
  const Rates::Fused& pace = rates.of(kernels::fused_form(problem, device));
  const double operations = fused_operations(problem) * slowdown(problem, rates);
  const double most_iterations = std::min(static_cast<double>(problem.stop.max_iter),
                                          std::min(fits.restarts, kSlowest) * fits.iterations);
  return {fits.restarts * fits.iterations * operations / pace.operations,
          most_iterations * operations / pace.lone_operations};
}

/// How many kernels an iteration runs in turn on a card.
double launches_in_iteration(const kernels::Problem& problem) {
  constexpr double kUsual = 19;
  // Three for each slice of WH, which has 128 columns.
  constexpr double kForEachLine = 3.0 / 128;
  const Shape dense = problem.dense_shape();
  double launches = kUsual;
  if (!kernels::is_least_squares(problem.loss))
    launches += kForEachLine * static_cast<double>(dense.rows + dense.columns);
  // An exact sweep projects its components one after another, each in about a launch's time.
  for (const kernels::Side side : {kernels::kW, kernels::kH}) {
    if (!problem.unit_l1[side].empty() && !problem.lags(side)) launches += static_cast<double>(problem.rank);
  }
  return launches;
}

BatchCost general_cost(const Fits& fits, const Rates& rates, Device device) {
  // On a CPU, products by steps take this share of the time of those in float32.
  constexpr double kStepsShare = 0.4;
  // A card writes each restart's WH, changes it and reads it again, unless the loss is least squares.
  constexpr double kPassesOverFit = 4;
  // A thread that shares a restart needs this much of each iteration, to repay waiting for the others.
  constexpr double kLeastThreadOperations = 2e7;
  const kernels::Problem& problem = fits.problem;
  const bool is_card = device == Device::kCuda;
  const double cells = problem.dense_shape().cells();
  const double operations = iteration_operations(problem);
  const double products = product_operations(problem);
  const double product_share = !is_card && fits.has_bytes && problem.suits_steps() ? kStepsShare : 1;
  const double arithmetic = fits.restarts * (product_share * products / rates.product_operations +
                                             (operations - products) / rates.sweep_operations);
  const double passes =
      is_card && !kernels::is_least_squares(problem.loss) ? kPassesOverFit * fits.restarts : 1;
  const double entry_bytes = problem.precision == Precision::kFloat32 ? sizeof(float) : sizeof(double);
  const double reading = product_share * 2 * passes * cells * entry_bytes / rates.read_bytes;
  const double launching = launches_in_iteration(problem) * rates.launch_seconds;
  const double loading = std::max(cells, static_cast<double>(problem.nonzeros)) / rates.loaded_entries;
  const double seconds =
      loading + fits.iterations * (arithmetic * slowdown(problem, rates) + reading + launching);
  if (is_card) return {seconds, fits.iterations * launching};
  return {seconds, seconds / (fits.restarts * (1 + operations / kLeastThreadOperations))};
}

/// `speedup` is over a whole card or one thread.
double solving_seconds(const Workload& workload, const Rates& rates, Device device, double speedup) {
  double seconds = workload.other_operations / rates.sweep_operations / speedup;
  double longest = 0;
  for (const Fits& fits : workload.fits) {
    const BatchCost cost = (fits.path == Path::kFused ? fused_cost : general_cost)(fits, rates, device);
    seconds += fits.batches * std::max(cost.seconds / speedup, workload.overlaps ? 0 : cost.least_seconds);
    longest = std::max(longest, cost.least_seconds);
  }
  return std::max(seconds, longest);
}

double thread_speedup(const Rates& cpu, const Crew& crew) {
  return (1 + cpu.thread_gain * (crew.threads - 1)) * crew.processes;
}

/// Restarts on the blocks path run in turn. Each makes most of its iterations on a small subsample.
void add_ladders(Workload& workload, Fits fits) {
  // What the later rungs take, in iterations on the whole data.
  constexpr double kLadderIterations = 12;
  fits.path = Path::kGeneral;
  fits.batches *= std::exchange(fits.restarts, 1);
  if (fits.problem.stop.tol > 0) {
    Fits& first_rung = workload.fits.emplace_back(fits);
    first_rung.problem = for_samples(fits.problem, rung_sizes(fits.problem).front());
    fits.iterations = std::min(fits.iterations, kLadderIterations);
  }
  fits.has_bytes = false;
  workload.fits.push_back(fits);
}

/// The first fused restarts run a few at a time, and the host then refines them.
void add_refined(Workload& workload, Fits fits) {
  // Of the general path, for each restart.
  constexpr double kRefiningIterations = 500;
  Fits first = fits;
  const double refined = std::min<double>(fits.restarts, kRefinedSmallRestarts);
  first.restarts = std::min<double>(refined, kFusedRefiningSlots);
  first.batches *= refined / first.restarts;
  workload.fits.push_back(first);
  workload.host_seconds += fits.batches * refined * kRefiningIterations * iteration_operations(fits.problem) /
                           cpu_rates().sweep_operations;
  fits.restarts -= refined;
  workload.fits.push_back(fits);
}

}  // namespace

bool Workload::needs_blas() const { return std::ranges::count(fits, Path::kGeneral, &Fits::path) > 0; }

double usual_iterations(const kernels::Problem& problem) {
  // At the default tolerance. Faces and topics take 400 to 800 with momentum. A small matrix is often nearly
  // of the fitted rank, and then takes several thousand, as most data does without momentum.
  constexpr double kFew = 600;
  constexpr double kMany = 3000;
  constexpr double kLeastLargeCells = 1e5;
  const auto most = static_cast<double>(problem.stop.max_iter);
  if (problem.stop.tol == 0) return most;
  const bool extrapolates = problem.momentum || problem.solver == Solver::kExtrapolated;
  const bool is_quick = problem.shape.cells() >= kLeastLargeCells && extrapolates;
  return std::min(most, (is_quick ? kFew : kMany) * std::sqrt(Options().tol / problem.stop.tol));
}

void add_fit(Workload& workload, const DataSize& size, const Options& options, double times) {
  const Resolved resolved = resolve(size, options);
  const kernels::Problem& problem = resolved.problem;
  const Path path = resolved.usual_path();
  const Fits fits{problem,
                  path,
                  times,
                  static_cast<double>(options.restarts),
                  usual_iterations(problem),
                  size.entry_bytes == 1};
  // Blocks let even one restart use every card.
  workload.most_gpus =
      std::max(workload.most_gpus, path == Path::kBlocks ? size.shape.columns : options.restarts);
  if (path == Path::kBlocks) return add_ladders(workload, fits);
  if (path == Path::kFused && refines(options)) return add_refined(workload, fits);
  workload.fits.push_back(fits);
}

double seconds_on_cpu(const Workload& workload, const Rates& cpu, const Crew& crew) {
  const double speedup = thread_speedup(cpu, crew);
  return solving_seconds(workload, cpu, Device::kCpu, speedup) + workload.host_seconds / speedup;
}

double seconds_on_cards(const Workload& workload, const Rates& card, const Rates& cpu, const Crew& crew) {
  const double solving = solving_seconds(workload, card, Device::kCuda, crew.cards * crew.processes);
  const double host = workload.host_seconds / thread_speedup(cpu, crew);
  return workload.overlaps ? std::max(solving, host) : solving + host;
}

double start_seconds(const Workload& workload, const Rates& card) {
  return card.start_seconds + (workload.needs_blas() ? card.blas_start_seconds : 0);
}

Index most_slots_in_a_launch(const kernels::Problem& problem, const kernels::CardPeaks& peaks) {
  // The watchdog allows about two seconds, and a wave of this length fills any card. Its longest kernel is a
  // product or the residual, and never takes longer than a whole iteration's operations would in a sweep.
  constexpr double kMostSeconds = 0.5;
  const Rates rates = shipped_card_rates(peaks);
  const double seconds = iteration_operations(problem) * slowdown(problem, rates) / rates.sweep_operations;
  return static_cast<Index>(std::max(1.0, kMostSeconds / seconds));
}

}  // namespace snmf
