#include "host/methods/survey/survey.hpp"

#include <fmt/format.h>

#include <numeric>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "host/core/blas.hpp"
#include "host/core/blocks.hpp"
#include "host/core/memory.hpp"
#include "host/core/method.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/line_scales.hpp"
#include "host/solve/model_terms.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/restarts.hpp"
#include "host/solve/shrinkage.hpp"
#include "host/solve/solution.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// The better of two restarts is seldom in a poor local minimum.
constexpr Index kRestartsInAFold = 2;
/// With more shrinkage, spare components would predict by learning the typical values, and a higher rank
/// would win on noise.
constexpr double kMostShrinkage = 1;
/// If max_iter stops a fit, it still counts as exact at up to this many times the usual misfit.
constexpr double kCutShort = 100;

/// The matrix that a fold fits.
DataSize size_in_a_fold(const DataSize& size, std::size_t entry_bytes, HeldOut held_out) {
  const auto [rows, columns] = size.shape;
  if (held_out == HeldOut::kEntries)
    return {size.shape, entry_bytes, 0, size.missing + rows * columns / kParts};
  return {{rows, columns - columns / kParts}, entry_bytes, size.nonzeros};
}

Options in_a_fold(Options options) {
  options.restarts = kRestartsInAFold;
  options.verdict = Judge::kNever;
  return options;
}

/// The fit's record, with the misfit of its predictions. The first fold chooses the shrinkage, and leaves it
/// in `options` for all that follows.
template <class T>
RestartRecord predict_fold(const kernels::ScaledData& data, Options& options, Index fold,
                           const Monitor& monitor) {
  const Shape shape = data.x.shape();
  const int exponent = exponent_of_copies(data, options);
  const PowerOfTwo to_solver_units(data.exponent - exponent);
  std::vector<T> seen(shape.rows * shape.columns);
  std::vector<SparseMatrix::Entry> held_out;
  for_each_stored(data.x, exponent, [&](Index row, Index column, double value) {
    const bool is_held = !std::isnan(value) && part_of({row, column}, kParts, options.seed) == fold;
    seen[row + column * shape.rows] = static_cast<T>(is_held ? NAN : value);
    if (is_held)
      held_out.push_back(
          {static_cast<std::int32_t>(row), static_cast<std::int32_t>(column), to_solver_units.times(value)});
  });
  const MatrixView x = MatrixView::column_major(seen.data(), shape);
  if (!options.shrinkage) {
    const kernels::ScaledData fold_data = with_model(scale_data(x, 1), options);
    options.shrinkage = choose_shrinkage(*place(size_of(fold_data), in_a_fold(options)).backend, fold_data,
                                         options, monitor, kMostShrinkage);
  }
  Result fit = factorize(x, in_a_fold(options), monitor);
  scale(entries_of(fit.h), 1, data.exponent - exponent);
  Fit predictions = no_predictions(data, working_loss(options));
  add_predictions({fit.w, fit.h.transposed()}, held_out, data.full_sum() / shape.cells(), predictions,
                  data.terms);
  if (predictions.scale.data_sum == 0)
    throw InputError("a tenth of the entries holds nothing but zeros, so there are too few for a survey");
  RestartRecord record = fit.best;
  record.misfit = predictions.misfit();
  return record;
}

/// Assigns each sample to the component whose contribution to it has the largest norm.
std::vector<int> assignment_of(const Factors& factors) {
  std::vector<int> components(factors[kH].rows());
  std::vector<double> longest(components.size());
  for (int k = 0; k < factors[kW].columns(); ++k) {
    const double norm = norm_of(column_of(factors[kW], k));
    for (Index j = 0; j < factors[kH].rows(); ++j) {
      if (norm * factors[kH](j, k) > longest[j]) longest[j] = norm * factors[kH](j, k), components[j] = k;
    }
  }
  return components;
}

/// The mean cosine of matched components over all pairs of restarts, with its jackknife standard error.
Measured stability_of(const std::vector<Factors>& restarts, const Options& options) {
  const auto count = static_cast<double>(restarts.size());
  std::vector<double> means(restarts.size());
  for (std::size_t j = 0; j < restarts.size(); ++j) {
    for (std::size_t i = 0; i < j; ++i) {
      const double share = agreement_of(match(restarts[i], restarts[j]).cosines, options) / (count - 1);
      means[i] += share;
      means[j] += share;
    }
  }
  const Measured result = measured(means);
  return {result.mean, result.error * 2 * (count - 1) / (count - 2)};
}

void compare_restarts(const kernels::ScaledData& data, const Options& options, const Monitor& monitor,
                      Surveyed& result) {
  const Placement placement = place(size_of(data), options);
  const auto source = restarts_on(placement, data);
  const auto tick = [&](const BatchProgress&) {
    if (!monitor.on_progress({})) throw Interrupted();
  };
  std::vector<Factors> ends;
  std::vector<std::vector<int>> assignments;
  result.relative_error = HUGE_VAL;
  for (Index done = 0; done < options.restarts;) {
    const auto batch = source->next(done, options.restarts - done, nullptr, tick);
    for (Index slot = 0; slot < std::ssize(batch->records()); ++slot, ++done) {
      const RestartRecord& record = batch->records()[slot];
      result.unconverged += record.status == Status::kConverged ? 0 : 1;
      if (record.status == Status::kFailed) continue;
      result.relative_error = std::min(result.relative_error, record.relative_error);
      assignments.push_back(assignment_of(ends.emplace_back(batch->factors(slot))));
    }
  }
  if (ends.size() < 3) throw std::runtime_error("the restarts broke down with numbers that are not finite");
  result.stability = stability_of(ends, options);
  result.consensus = consensus_of(assignments, options.rank, options.seed);
}

}  // namespace

HeldOut held_out_for(const DataSize& size, const Options& options) {
  // A smaller matrix is surveyed in a moment either way, and single entries make more of little data.
  constexpr double kLeastCells = 1e6;
  constexpr Shape kLeast{64, 200};
  const bool is_large = size.shape.cells() > kLeastCells && size.shape.rows >= kLeast.rows &&
                        size.shape.columns >= kLeast.columns;
  // A new sample's code knows nothing of a constraint across samples, so it could not test one.
  const bool suits_samples = size.missing == 0 && options.weights.rows() == 0 && !options.shrinkage &&
                             !problem_of(size.shape, options).ties_entries(kH);
  return is_large && suits_samples ? HeldOut::kSamples : HeldOut::kEntries;
}

SurveySamples::SurveySamples(const kernels::ScaledData& data, Options whole, std::span<const Index> columns)
    : options(std::move(whole)),
      samples_({data.x, exponent_of_copies(data, options)}, columns, std::vector<double>(columns.size(), 1),
               copies_in_float32(options) ? Precision::kFloat32 : Precision::kFloat64) {
  if (options.weights.rows() > 0)
    options.weights = *columns_of(std::make_shared<const Matrix>(std::move(options.weights)), columns);
  options.penalty_w =
      penalty_for_share(options.penalty_w, scale_for(options), x().shape().cells() / data.x.shape().cells());
  options.verdict = Judge::kNever;
}

Index part_of(std::array<Index, 2> place, Index parts, std::uint64_t seed) {
  return static_cast<Index>(XXH3_64bits_withSeed(place.data(), sizeof place, seed) % parts);
}

bool copies_in_float32(const Options& options) {
  return options.precision == Precision::kFloat32 && scale_for(options) == kernels::Scale::kFree &&
         !kernels::needs_every_entry(working_loss(options));
}

int exponent_of_copies(const kernels::ScaledData& data, const Options& options) {
  return scale_for(options) != kernels::Scale::kFree || options.loss == Loss::kHuber ? 0 : data.exponent;
}

Plan plan_survey(const DataSize& size, const Options& options, HeldOut held_out) {
  const std::size_t copy_bytes = copies_in_float32(options) ? sizeof(float) : sizeof(double);
  Plan plan = plan_factorization(size_in_a_fold(size, copy_bytes, held_out), in_a_fold(options));
  const double stored = size.nonzeros > 0 ? static_cast<double>(size.nonzeros) : size.shape.cells();
  const Index in_tree = std::min(size.shape.columns, kMostSamplesInTree);
  plan.host_bytes +=
      stored / kParts * sizeof(SparseMatrix::Entry) +
      (size.is_paged ? 0
                     : stored * static_cast<double>(size.nonzeros > 0 ? sizeof(SparseMatrix::Entry)
                                                                      : size.entry_bytes)) +
      (Shape{size.shape.rows + size.shape.columns, (options.rank + 1) * options.restarts}.cells() +
       2 * Shape{in_tree, in_tree}.cells()) *
          sizeof(double);
  host_budget(options.resources).require(plan.host_bytes, fmt::format("a survey at rank {}", options.rank));
  return plan;
}

void add_survey(Workload& workload, const DataSize& size, Options options, Folds folds) {
  // A survey has many low ranks, at which least squares ends early. Faces and genes take about this many.
  if (options.tol > 0 && kernels::is_least_squares(working_loss(options)))
    options.max_iter = std::min(options.max_iter, 40 + 12 * options.rank);
  const auto [rows, columns] = size.shape;
  // Choosing the shrinkage costs about as much as a fold.
  const bool chooses = folds.held_out == HeldOut::kEntries && !options.shrinkage;
  add_fit(workload, size_in_a_fold(size, sizeof(float), folds.held_out), in_a_fold(options),
          static_cast<double>(folds.count + (chooses ? 1 : 0)));
  Options once = options;
  once.restarts = 1;
  add_fit(workload, {{rows, (columns + 1) / 2}, sizeof(float), size.nonzeros / 2, size.missing / 2}, once,
          2 * kSplits);
  add_fit(workload, size, options);
}

Surveyed survey(const DataView& x, const Options& given, Folds folds, const Monitor& outer) {
  // The splits take about as long as two folds, and the restarts as one.
  Progress steps{.restarts = folds.count + 3, .seconds_left = {}};
  const Monitor monitor{[&](const Progress&) { return outer.on_progress(steps); }, {}};
  Options options = given;
  const SerialBlas serial;
  const kernels::ScaledData data = with_model(scale_data(x, 1), options);
  // Every fold and half gets the whole data's.
  if (options.loss == Loss::kHuber) options.huber_delta = std::ldexp(data.terms.parameter, -data.exponent);
  Surveyed result;
  for (Index fold = 0; fold < folds.count; steps.finished = ++fold) {
    const RestartRecord record =
        folds.held_out == HeldOut::kSamples
            ? predict_samples(data, in_a_fold(options), fold, monitor)
            : (copies_in_float32(options) ? predict_fold<float> : predict_fold<double>)(data, options, fold,
                                                                                        monitor);
    result.folds.push_back(record.misfit);
    result.unconverged_folds += record.status == Status::kConverged ? 0 : 1;
  }
  result.exact_misfit = (result.unconverged_folds > 0 ? kCutShort : 1) * line_scales(data).exact_misfit();
  result.splits = split_halves(x, options, monitor);
  steps.finished += 2;
  compare_restarts(with_shrinkage(data, options.shrinkage.value_or(0)), options, monitor, result);
  return result;
}

}  // namespace snmf
