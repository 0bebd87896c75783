#include "snmf/certify.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/ambiguity/components.hpp"
#include "host/core/checks.hpp"
#include "host/core/scan.hpp"
#include "host/core/sparseness.hpp"
#include "host/engine/restart_loop.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/starts.hpp"
#include "host/uniqueness/judge.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

constexpr Index kMostIterations = 5000;

double most_operations_of_a_restart(Shape shape, Index rank) {
  return kMostIterations * 4 * shape.cells() * static_cast<double>(rank);
}

/// The search's options for a product of this shape, with the number of restarts capped by their cost.
Options search_options(Shape shape, Index rank, const CertifyOptions& given) {
  constexpr double kOperationsPerRestart = 1e9;
  constexpr double kLeastOperations = 3e11;
  Options options;
  options.rank = rank;
  options.seed = given.seed;
  options.resources = given.resources;
  options.max_iter = kMostIterations;
  options.refine = false;
  options.bands = given.bands;
  // Placeholders: `certify` replaces them by each vector's own sparseness.
  if (given.fixed_w) options.sparseness_w = 0;
  if (given.fixed_h) options.sparseness_h = 0;
  const double allowed =
      std::max(kLeastOperations, kOperationsPerRestart * static_cast<double>(given.restarts));
  const double affordable = allowed / most_operations_of_a_restart(shape, rank);
  options.restarts = static_cast<Index>(std::min(static_cast<double>(given.restarts), affordable));
  return options;
}

Options with_a_restart(Options options) {
  options.restarts = std::max<Index>(options.restarts, 1);
  return options;
}

std::vector<double> own_unit_l1(const Matrix& vectors, const char* name) {
  std::vector<double> unit_l1(vectors.columns());
  for (Index k = 0; k < vectors.columns(); ++k) {
    Matrix unit(vectors.view().block(0, k, {vectors.rows(), 1}));
    const ScaledNorm norm = scaled_norm(unit.values());
    if (norm.mantissa == 0) {
      throw InputError(
          fmt::format("{} {} is zero, so it has no sparseness to fix; remove that component", name, k + 1));
    }
    scale(column_of(unit, 0), 1, -norm.exponent);
    unit_l1[k] = std::clamp(unit_l1_of(unit.values()), 1.0, std::sqrt(static_cast<double>(vectors.rows())));
  }
  return unit_l1;
}

void check_factor(const MatrixView& factor, const char* name) {
  try {
    check_shape(factor.shape());
    check_entries(factor, {}, 1);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", name, error.what()));
  }
}

}  // namespace

void check_certification(Shape w, Shape h, const CertifyOptions& options) {
  if (w.columns != h.rows) {
    throw InputError(
        fmt::format("W is {} x {} and H is {} x {}, but W's columns must be as many as H's rows{}", w.rows,
                    w.columns, h.rows, h.columns, w.columns == h.columns ? "; is H transposed?" : ""));
  }
  if (options.restarts < 0 || options.restarts > kMostRestarts) {
    throw InputError(
        fmt::format("restarts is {}; use a value from 0 to {}", options.restarts, kMostRestarts));
  }
  const Shape shape{w.rows, h.columns};
  check_shape(shape);
  if ((options.fixed_w && w.rows < 2) || (options.fixed_h && h.columns < 2)) {
    throw InputError("a fixed factor has vectors of one entry, for which sparseness is undefined");
  }
  plan_factorization({shape}, with_a_restart(search_options(shape, w.columns, options)));
}

Verdict certify(const MatrixView& w, const MatrixView& h, const CertifyOptions& given,
                const Monitor& monitor) {
  check_certification(w.shape(), h.shape(), given);
  check_factor(w, "W");
  check_factor(h, "H");
  const Shape shape{w.rows(), h.columns()};
  const Options options = search_options(shape, w.columns(), given);
  Placement placement = place({shape}, with_a_restart(options));
  Factors factors{Matrix(w), Matrix(h.transposed())};
  if (given.fixed_w) placement.problem.unit_l1[kW] = own_unit_l1(factors[kW], "W's column");
  if (given.fixed_h) placement.problem.unit_l1[kH] = own_unit_l1(factors[kH], "H's row");

  // The product is formed in units of its own, since in the user's it might overflow.
  const int exponent = take_out_scale(factors);
  const Matrix product = product_of(factors);
  if (std::ranges::max(product.values()) == 0) throw InputError("WH is zero, so there is nothing to certify");
  const kernels::ScaledData data = scale_data(product.view(), placement.plan.threads);
  scale(entries_of(factors[kH]), 1, data.exponent);

  const auto verdict_after = [&](const Options& search) {
    JobState state;
    state.tally.add_known(factors);
    run_restarts(placement, data, {data, placement.problem}, search,
                 {monitor.on_progress, [](const auto&, auto) {}}, state);
    const RivalThresholds rival;
    ComponentAnalysis components(data, placement.problem, rival.cosine, search.bands, placement.spare_bytes);
    Judgement judgement = judge(data, placement.problem, std::move(state.tally), placement.spare_bytes,
                                Unfinished::kFinish, rival, nullptr, &components);
    components.conclude(judgement, w, h);
    return std::move(judgement.verdict);
  };
  // Restarts can add nothing to a proof, so where they would cost much, the proofs are tried first.
  constexpr double kCheapOperations = 2e10;
  if (static_cast<double>(options.restarts) * most_operations_of_a_restart(shape, w.columns()) >
      kCheapOperations) {
    Options without_restarts = options;
    without_restarts.restarts = 0;
    without_restarts.bands = {};
    if (Verdict proved = verdict_after(without_restarts); proved.uniqueness == Uniqueness::kUnique) {
      without_restarts.bands = options.bands;
      return options.bands.are_wanted ? verdict_after(without_restarts) : proved;
    }
  }
  Verdict verdict = verdict_after(options);
  if (options.restarts < given.restarts && verdict.uniqueness != Uniqueness::kUnique) {
    verdict.skipped.push_back(fmt::format("{} of the {} restarts: the factors are large",
                                          given.restarts - options.restarts, given.restarts));
  }
  if (verdict.witness) {
    Witness& witness = *verdict.witness;
    const int for_w = share_for_w(exponent);
    scale(entries_of(witness.w), 1, for_w);
    scale(entries_of(witness.h), 1, exponent - for_w);
  }
  return verdict;
}

}  // namespace snmf
