#include "snmf/transform.hpp"

#include <fmt/format.h>

#include <climits>
#include <numeric>

#include "host/core/blas.hpp"
#include "host/core/checks.hpp"
#include "host/core/memory.hpp"
#include "host/core/method.hpp"
#include "host/core/scan.hpp"
#include "host/core/stopwatch.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/encoder.hpp"
#include "host/solve/model_terms.hpp"
#include "host/solve/outlier_screen.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

void check_transform(const DataView& x, const MatrixView& w, const TransformOptions& options) {
  const Resources& resources = options.resources;
  check_shape(x.shape());
  check_shape(w.shape());
  check_resources(resources);
  if (resources.device == Device::kCuda)
    throw InputError("device is cuda, but samples are encoded on the CPU; use cpu or auto");
  if (x.shape().rows != w.rows()) {
    throw InputError(fmt::format("the samples have {} features, but W has {} rows{}", x.shape().rows,
                                 w.rows(), x.shape().columns == w.rows() ? "; transpose them" : ""));
  }
  const Index threads = thread_count(resources);
  reserve_blas_buffers(thread_count(resources));
  host_budget(resources).require(
      Shape{3 * w.rows() + 2 * x.shape().columns + 4 * threads * w.columns(), w.columns()}.cells() *
          sizeof(double),
      fmt::format("encoding {} samples at rank {}", x.shape().columns, w.columns()));
  try {
    check_entries(w, {}, 1);
  } catch (const InputError& error) {
    throw InputError(fmt::format("W: {}", error.what()));
  }
  if (options.keeps_negatives) check_takes_negatives(options.loss, options.beta);
  check_entries(x, {.negative = options.keeps_negatives, .missing = true, .no_positive = true},
                thread_count(resources));
}

}  // namespace

Encoding transform(const DataView& x, const MatrixView& w, const TransformOptions& options,
                   const Monitor& monitor) {
  check_transform(x, w, options);
  check_loss(options.loss, options.beta, options.huber_delta);
  check_penalty("h", options.penalty_h);
  if (const double cut = options.outlier_cut.value_or(1); !(cut > 0))
    throw InputError(fmt::format("outlier_cut is {}; use a value above 0", cut));
  const SerialBlas serial;
  const Stopwatch watch;
  const int threads = thread_count(options.resources);
  const Index samples = x.shape().columns;
  const Encoder encoder(w, working_loss(options.loss, options.beta, false),
                        loss_parameter(x, options.loss, options.beta, options.huber_delta),
                        options.penalty_h);
  std::optional<OutlierScreen> screen;
  if (options.outlier_cut) screen.emplace(encoder, w, *options.outlier_cut);
  std::vector<Encoder::Code> codes(samples);
  std::vector<Index> outliers(samples);
  const auto encode = [&](Index j, Sample sample) {
    std::tie(codes[j], outliers[j]) =
        screen ? screen->encode(sample) : std::pair(encoder.encode(std::move(sample)), Index{0});
  };
  for_each_sample(x, threads, encode, [&](Index done) {
    const double left = watch.seconds() * static_cast<double>(samples - done) / static_cast<double>(done);
    if (monitor.on_progress && !monitor.on_progress({done, samples, 0, HUGE_VAL, left})) throw Interrupted();
  });

  Encoding result{Matrix(w.columns(), samples), {}};
  result.outliers = std::reduce(outliers.begin(), outliers.end());
  int largest = INT_MIN / 4;
  for (const Encoder::Code& code : codes)
    largest = code.squares > 0 ? std::max(largest, code.exponent) : largest;
  double residual = 0;
  double squares = 0;
  for (Index j = 0; j < samples; ++j) {
    const Encoder::Code& code = codes[j];
    std::ranges::copy(code.h, result.h.column(j));
    result.errors.push_back(code.squares > 0 ? std::sqrt(code.residual / code.squares) : NAN);
    residual += std::ldexp(code.residual, 2 * (code.exponent - largest));
    squares += std::ldexp(code.squares, 2 * (code.exponent - largest));
  }
  result.relative_error = squares > 0 ? std::sqrt(residual / squares) : 0;
  return result;
}

}  // namespace snmf
