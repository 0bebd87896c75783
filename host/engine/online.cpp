#include "host/engine/online.hpp"

#include <fmt/format.h>

#include <utility>

#include "host/core/blas.hpp"
#include "host/core/checks.hpp"
#include "host/core/method.hpp"
#include "host/core/scan.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/blocks/passes.hpp"
#include "host/solve/replacement.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// Takes W's norms out of W and into the sums.
void normalize(OnlineModel& model, bool is_least_squares) {
  for (Index k = 0; k < model.w.columns(); ++k) {
    const double norm = norm_of(column_of(model.w, k));
    if (!(norm > 0)) continue;
    scale(column_of(model.w, k), 1 / norm);
    for (Index j = 0; j < model.gram.columns(); ++j) model.gram(k, j) *= norm;
    if (is_least_squares) scale(column_of(model.product, k), norm), scale(column_of(model.gram, k), norm);
  }
}

/// Under least squares. The next update of W hands its earlier samples to the other components.
void forget_component(OnlineModel& model, Index k) {
  std::ranges::fill(column_of(model.product, k), 0);
  for (Index j = 0; j < model.gram.columns(); ++j) model.gram(j, k) = model.gram(k, j) = 0;
}

}  // namespace

void learn_batch(OnlineModel& model, const DataView& x, Options options) {
  // Earlier codes were solved for a worse W. With this power the latest fifth or so of the samples counts
  // most.
  constexpr double kForgetting = 4;
  constexpr Index kPassesUnderKl = 16;
  if (const auto extension = extension_in(options))
    throw InputError("learning in batches cannot be combined with " + *extension);
  options.rank = model.w.columns();
  options.path = Path::kBlocks;
  options.precision = Precision::kFloat64;
  options.momentum = false;
  options.resources.device = Device::kCpu;
  const bool is_least_squares = kernels::is_least_squares(options.loss);
  const Shape gram_shape{options.rank, is_least_squares ? options.rank : 1};
  if (model.product.rows() == 0)
    model.product = Matrix(model.w.rows(), options.rank),
    model.gram = Matrix(gram_shape.rows, gram_shape.columns);
  if (x.shape().rows != model.w.rows() || model.product.shape() != model.w.shape() ||
      model.gram.shape() != gram_shape)
    throw InputError("the batch, the components and the loss must be those that the model began with");
  const EntryScan scan = check_entries(x, {.missing = true, .no_positive = true}, 1);
  const char* const obstacle = options.sparseness_h ? "sparseness_h ties all the samples together"
                                                    : (scan.missing > 0 ? "entries are missing" : nullptr);
  if (obstacle != nullptr)
    throw InputError(fmt::format("a model cannot learn batch by batch here, since {}", obstacle));
  if (scan.largest == 0) return;

  const SerialBlas serial;
  const Placement placement = place(x.size(), options);
  const kernels::ScaledData data = scale_data(x, scan);
  const auto earlier = static_cast<double>(std::exchange(model.samples, model.samples + x.shape().columns));
  const double kept = std::pow(earlier / static_cast<double>(model.samples), kForgetting);
  const int exponent = (is_least_squares ? 2 : 1) * data.exponent;
  const PowerOfTwo to_data(-exponent);
  scale(entries_of(model.product), kept);
  scale(entries_of(model.gram), kept);
  // An entry that the earlier samples left at zero would stay there under KL, whatever the later ones hold.
  if (!is_least_squares) kernels::lift_small_entries(model.w, kernels::kMostLift * (1 - kept));
  const kernels::Problem& problem = placement.problem;
  const auto updater = placement.backend->open_basis(basis_problem(problem, Device::kCpu), {});
  const auto blocks = sample_blocks(placement, data);
  Matrix w = model.w;
  Matrix product;
  Matrix gram;
  const auto sum_batch = [&] {
    updater->load(kernels::Basis::from(std::move(w), 0, problem));
    const kernels::Held trial = updater->trial(0);
    blocks->begin({}, {});
    kernels::BlockSums sums;
    for (Index pass = 0; pass < (is_least_squares ? 1 : kPassesUnderKl); ++pass)
      sums = blocks->pass(*trial, pass, false).total();
    w = trial->fetched(), product = sums.product->fetched(), gram = sums.gram->fetched();
  };
  sum_batch();
  if (is_least_squares) {
    Matrix all_gram(model.gram.view(), exponent);
    std::ranges::transform(all_gram.values(), gram.values(), all_gram.data(), std::plus{});
    kernels::Factors factors{w, factor_of(blocks->codes(true), problem)};
    if (const auto replaced = replace_for_batch(factors, all_gram, data, placement.plan.threads)) {
      forget_component(model, *replaced);
      w = std::move(factors[kernels::kW]);
      sum_batch();
    }
  }

  for (std::size_t i = 0; i < w.values().size(); ++i) {
    model.product.data()[i] += to_data.times(product.data()[i]) * (is_least_squares ? 1 : w.data()[i]);
  }
  std::ranges::transform(model.gram.values(), gram.values(), model.gram.data(),
                         [&](double before, double more) { return before + to_data.times(more); });
  product = Matrix(model.product.view(), exponent);
  if (!is_least_squares) std::ranges::transform(product.values(), w.values(), product.data(), std::divides{});
  updater->update({std::make_shared<kernels::HeldOnHost>(std::move(product)),
                   std::make_shared<kernels::HeldOnHost>(Matrix(model.gram.view().transposed(), exponent))});
  model.w = updater->current();
  normalize(model, is_least_squares);
}

}  // namespace snmf
