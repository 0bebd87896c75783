#include "host/core/checks.hpp"

#include <fmt/format.h>

#include <cfloat>
#include <cmath>
#include <limits>
#include <optional>

#include "host/core/names.hpp"
#include "host/core/scan.hpp"
#include "host/core/spelling.hpp"
#include "host/core/weights.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

void check_range(std::string_view name, Index value, Index least, Index most) {
  if (value < least || value > most) {
    throw InputError(fmt::format("{} is {}; use a value from {} to {}", name, value, least, most));
  }
}

void check_share(std::string_view name, double value) {
  if (!(value >= 0 && value <= 1))
    throw InputError(fmt::format("{} is {}; use a value from 0 to 1", name, value));
}

void check_given(std::string_view name, const Matrix& factor, Shape wanted) {
  if (factor.shape() != wanted) {
    throw InputError(fmt::format("{} is {} x {}, but this data and rank need {} x {}", name, factor.rows(),
                                 factor.columns(), wanted.rows, wanted.columns));
  }
  try {
    check_entries(factor.view(), {}, 1);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", name, error.what()));
  }
}

void check_start(Shape shape, const Options& options) {
  if (options.init != Init::kGiven) {
    if (!options.init_w.values().empty() || !options.init_h.values().empty())
      throw InputError("init_w and init_h are only used when init is \"given\"");
    if (options.fixed_w != 0) throw InputError("fixed_w keeps columns of init_w, which is missing");
    return;
  }
  const bool has_h = !options.init_h.values().empty();
  const Index columns = has_h ? options.rank : std::clamp<Index>(options.init_w.columns(), 1, options.rank);
  check_given("init_w", options.init_w, {shape.rows, columns});
  if (has_h) check_given("init_h", options.init_h, {options.rank, shape.columns});
  check_range("fixed_w", options.fixed_w, 0, columns);
  for (Index k = 0; k < options.fixed_w; ++k) {
    if (*std::max_element(options.init_w.column(k), options.init_w.column(k + 1)) == 0)
      throw InputError(fmt::format("init_w: column {} is zero, so it cannot be a fixed component", k + 1));
  }
}

/// A line with no weight would take whatever size lets the others escape their sparseness.
void check_lines_have_weight(const MatrixView& weights, std::string_view line, std::string_view key) {
  if (const std::optional<Index> place = first_weightless_column(weights)) {
    throw InputError(
        fmt::format("weights: {0} {1} has none, but {2} spans every {0}; leave it out of the data", line,
                    *place + 1, key));
  }
}

void check_model(Shape shape, const Options& options) {
  check_loss(options.loss, options.beta, options.huber_delta);
  if (options.keeps_negatives) check_takes_negatives(options.loss, options.beta);
  check_penalty("w", options.penalty_w);
  check_penalty("h", options.penalty_h);
  if (const Matrix& weights = options.weights; weights.rows() > 0) {
    check_given("weights", weights, {weights.rows() == 1 ? 1 : shape.rows, shape.columns});
    if (options.sparseness_h) check_lines_have_weight(weights.view(), "sample", "sparseness_h");
    if (options.sparseness_w) check_lines_have_weight(weights.view().transposed(), "feature", "sparseness_w");
  }
}

}  // namespace

void check_shape(Shape shape) {
  if (shape.rows < 1 || shape.columns < 1) {
    throw InputError(fmt::format("the matrix is empty ({} x {})", shape.rows, shape.columns));
  }
  if (shape.rows > kMostLength || shape.columns > kMostLength) {
    throw InputError(fmt::format("the matrix is too big: {} x {}, and the limit is {} each way", shape.rows,
                                 shape.columns, kMostLength));
  }
}

void check_resources(const Resources& resources) {
  check_range("threads", resources.threads, 0, kMostThreads);
}

void check_sparseness(std::string_view name, double value, Index length, std::string_view vectors) {
  check_share(name, value);
  if (length < 2) {
    throw InputError(fmt::format("{} is set, but {} have one entry each, for which sparseness is undefined",
                                 name, vectors));
  }
}

void check_options(Shape shape, const Options& options) {
  check_shape(shape);
  check_resources(options.resources);
  check_range("rank", options.rank, 1, kMostRank);
  check_range("restarts", options.restarts, 1, kMostRestarts);
  check_range("first_restart", options.first_restart, 0, kMostRestarts);
  check_range("instance", options.instance, 0, kMostRestarts);
  check_range("max_iter", options.max_iter, 0, std::numeric_limits<int>::max());
  check_range("polish", options.polish, 0, kMostPolish);
  check_share("tol", options.tol);
  if (const double weight = options.shrinkage.value_or(0); !(weight >= 0 && weight <= 100))
    throw InputError(fmt::format("shrinkage is {}; use a value from 0 to 100", weight));
  if (const double seconds = options.time_limit.value_or(1); !(seconds > 0))
    throw InputError(fmt::format("time_limit is {}; use a number of seconds above 0", seconds));
  check_range("bootstrap", options.bootstrap, 0, kMostBootstrapDraws);
  check_share("slack", options.bands.slack);
  if (options.bands.slack > 0 && !options.bands.are_wanted)
    throw InputError("slack is for bands, which are not asked for");
  check_share("rival_loss", options.rival.loss);
  check_share("rival_cosine", options.rival.cosine);
  if (!(options.rival.t >= 0)) throw InputError(fmt::format("rival_t is {}; use 0 or more", options.rival.t));
  if (options.sparseness_w)
    check_sparseness("sparseness_w", *options.sparseness_w, shape.rows, "the columns of W");
  if (options.sparseness_h)
    check_sparseness("sparseness_h", *options.sparseness_h, shape.columns, "the rows of H");
  check_model(shape, options);
  if (options.tf32 && (options.precision != Precision::kFloat32 || options.resources.device == Device::kCpu ||
                       !kernels::is_least_squares(working_loss(options)))) {
    throw InputError("tf32 is for the frobenius loss in float32 on a GPU; leave it out");
  }
  check_start(shape, options);
}

void check_loss(Loss loss, std::optional<double> beta, std::optional<double> huber_delta) {
  if (loss == Loss::kBeta && !beta) throw InputError("beta is missing, and the beta loss needs it");
  if (loss != Loss::kBeta && beta)
    throw InputError("beta is for the beta loss; use " + setting("loss", "beta"));
  if (loss != Loss::kHuber && huber_delta)
    throw InputError("huber_delta is for the huber loss; use " + setting("loss", "huber"));
  if (beta && !(*beta >= -2 && *beta <= 4))
    throw InputError(fmt::format("beta is {}; use a value from -2 to 4", *beta));
  if (huber_delta && !(*huber_delta > 0 && *huber_delta <= DBL_MAX))
    throw InputError(fmt::format("huber_delta is {}; use a value above 0", *huber_delta));
}

void check_takes_negatives(Loss loss, std::optional<double> beta) {
  if (beta_of(loss, beta) == 2) return;
  throw InputError(
      fmt::format("the {} loss is undefined for negative entries, so it cannot keep them; use {}, or {}",
                  name_of(loss), setting("negative", "zero"), setting("loss", "frobenius")));
}

void check_penalty(std::string_view factor, Penalty penalty) {
  for (const auto& [norm, value] : {std::pair(1, penalty.l1), std::pair(2, penalty.l2)}) {
    if (!(value >= 0 && value <= DBL_MAX))
      throw InputError(fmt::format("l{}_{} is {}; use 0 or more", norm, factor, value));
  }
}

Index check_data(const DataView& x) {
  check_shape(x.shape());
  return check_entries(x, {.missing = true}, 1).missing;
}

}  // namespace snmf
