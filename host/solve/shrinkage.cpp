#include "host/solve/shrinkage.hpp"

#include <deque>

#include "host/core/blas.hpp"
#include "host/core/method.hpp"
#include "host/solve/fold.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/restarts.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

using kernels::Factors;

constexpr std::array kWeights{0.0, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0};
/// The index in kWeights at which the search begins, and stays unless another weight is clearly better.
constexpr Index kUsualWeight = 5;
constexpr Index kFirstIterations = 1000;
constexpr Index kLaterIterations = 300;
/// The relative fall in held-out loss needed to raise or to lower the weight. Lowering needs more, since too
/// little shrinkage does far more harm than too much. So where a few entries decide the loss, the weight
/// is also raised, up to kMostInDoubt, while the loss stays within its own error.
constexpr double kGainForMore = 0.002;
constexpr double kGainForLess = 0.01;
constexpr double kMostInDoubt = 0.3;
/// Small data is split several times over, until this many entries have been held out.
constexpr Index kEnoughHeldOut = 4000;
constexpr Index kMostFolds = 4;

/// The fit of each fold at one weight.
struct Attempt {
  Index weight;
  std::vector<Factors> fits;
  double held_out_loss = 0;
  /// That loss's relative standard error, beyond what Gaussian noise would give it.
  double doubt = 0;
  /// Whether the training error is under half of the held-out error.
  bool has_room_to_spare = false;
};

class Search {
 public:
  Search(const kernels::Backend& backend, const Options& options, const Monitor& monitor)
      : backend_(backend), options_(options), monitor_(monitor), restarts_(options.restarts) {
    options_.restarts = 1;
    options_.verdict = Judge::kNever;
    options_.path = Path::kGeneral;
    options_.init = Init::kRandom;
    options_.shrinkage = 0;
    options_.tol = Options().tol;
  }

  [[nodiscard]] std::unique_ptr<kernels::FinishedRestarts> fit(const kernels::ScaledData& data,
                                                               const Factors* start) const {
    Options options = options_;
    options.max_iter = start == nullptr ? kFirstIterations : kLaterIterations;
    // A warm start has been refined already, and trials would take most of the search.
    options.refine = start == nullptr;
    Placement placement = place_on(backend_, size_of(data), options);
    placement.takes_newton_steps = false;
    return restarts_on(placement, data)->next(0, 1, start, [&](const BatchProgress&) {
      if (monitor_.on_progress && !monitor_.on_progress({0, restarts_, 0, HUGE_VAL, {}})) throw Interrupted();
    });
  }

  [[nodiscard]] Attempt attempt(const std::deque<Fold>& folds, Index weight, const Attempt* from) const {
    Attempt result{weight, {}};
    double seen_error = 0;
    double squared_terms = 0;
    double count = 0;
    Fit predictions = folds.empty() ? Fit{} : no_predictions(folds.front().seen(), working_loss(options_));
    for (const Fold& fold : folds) {
      kernels::ScaledData data = fold.seen();
      data.shrinkage = kWeights[weight];
      const Factors* const start = from != nullptr ? &from->fits[result.fits.size()] : nullptr;
      const auto ended = fit(data, start);
      result.fits.push_back(ended->factors(0));
      seen_error = std::max(seen_error, ended->records()[0].relative_error);
      count += static_cast<double>(fold.held_out().size());
      squared_terms += add_predictions(result.fits.back(), fold.held_out(),
                                       data.full_sum() / data.x.shape().cells(), predictions, data.terms);
    }
    result.held_out_loss = predictions.scale.total(predictions.sums);
    // The square of Gaussian noise has a mean square of three times its squared mean.
    result.doubt = std::sqrt(squared_terms) / result.held_out_loss - std::sqrt(3 / count);
    result.has_room_to_spare = 2 * seen_error < predictions.error();
    return result;
  }

 private:
  const kernels::Backend& backend_;
  Options options_;
  const Monitor& monitor_;
  Index restarts_;
};

/// Whether data that is too small to cross-validate has an exact fit, and so needs no shrinkage. With fewer
/// known entries than degrees of freedom an exact fit says little, so it counts only if none can be held out.
bool is_plainly_exact(const kernels::ScaledData& data, Index rank, const Search& search, bool can_hold_out) {
  constexpr double kExact = 1e-4;
  constexpr Index kFewKnown = 200;
  const Shape shape = data.x.shape();
  const Index known = shape.rows * shape.columns - data.missing();
  return (!can_hold_out || (known < kFewKnown && known >= rank * (shape.rows + shape.columns - rank))) &&
         search.fit(data, nullptr)->records()[0].misfit < kExact;
}

/// Whether some feature or sample has known entries, but too few to determine its coefficients in exact data.
bool has_open_codes(const kernels::ScaledData& data, Index rank) {
  const Shape shape = data.x.shape();
  std::array known{std::vector(shape.rows, shape.columns), std::vector(shape.columns, shape.rows)};
  data.missing_entries->for_each(
      [&](Index row, Index column, double) { --known[0][row], --known[1][column]; });
  const auto is_open = [&](Index count) {
    return count > 0 && count < std::min({rank, shape.rows, shape.columns});
  };
  return std::ranges::any_of(known[0], is_open) || std::ranges::any_of(known[1], is_open);
}

}  // namespace

double choose_shrinkage(const kernels::Backend& backend, const kernels::ScaledData& data,
                        const Options& options, const Monitor& monitor, double most) {
  if (!data.missing_entries) return 0;
  if (options.shrinkage) return *options.shrinkage;
  const SerialBlas serial;
  const Search search(backend, options, monitor);
  std::deque<Fold> folds;
  Index held_out = 0;
  for (Index number = 0; number < kMostFolds && held_out < kEnoughHeldOut; ++number) {
    const Fold& fold = folds.emplace_back(data, options, options.seed + number);
    held_out += std::ssize(fold.held_out());
    if (fold.held_out().empty() || fold.seen().sum == 0) folds.pop_back();
  }
  const double least = kWeights[has_open_codes(data, options.rank) ? 1 : 0];
  if (is_plainly_exact(data, options.rank, search, !folds.empty())) return least;
  Attempt best = search.attempt(folds, kUsualWeight, nullptr);
  double lowest = best.held_out_loss;
  for (const int step : {1, -1}) {
    for (Index weight = best.weight + step;
         weight >= 0 && weight < std::ssize(kWeights) && kWeights[weight] <= most; weight += step) {
      Attempt next = search.attempt(folds, weight, &best);
      const double doubt = kWeights[weight] <= kMostInDoubt ? std::fmax(0, next.doubt) : 0;
      const double to_gain = step > 0 ? kGainForMore - doubt : kGainForLess;
      if (!(next.held_out_loss < lowest * (1 - to_gain))) break;
      lowest = std::min(lowest, next.held_out_loss);
      best = std::move(next);
    }
    if (best.weight != kUsualWeight) break;
  }
  // In nearly exact data a spare component learns the typical values, and warm starts keep it as the weight
  // falls. Only a fit from a random start shows how weight 0 performs.
  if (best.weight > 0 && best.has_room_to_spare &&
      search.attempt(folds, 0, nullptr).held_out_loss < best.held_out_loss / 2)
    return least;
  return std::max(least, kWeights[best.weight]);
}

double shrinkage_bytes(const kernels::Problem& problem) {
  // A fold holds out a twentieth of the known entries, or more.
  const double known = problem.shape.cells() - static_cast<double>(problem.missing);
  return std::min<double>(kMostFolds, std::ceil(20 * kEnoughHeldOut / known)) *
         (Fold::bytes(problem) +
          3 * Shape{problem.shape.rows + problem.shape.columns, problem.rank}.cells() * sizeof(double));
}

kernels::ScaledData with_shrinkage(kernels::ScaledData data, double weight) {
  if (!data.missing_entries || weight == 0) return data;
  data.shrinkage = weight;
  return with_typical_values(std::move(data));
}

}  // namespace snmf
