#include <fmt/format.h>

#include <array>

#include "host/engine/engine.hpp"
#include "host/solve/backends.hpp"

namespace snmf {
namespace {

void check_known_projection(const kernels::Backend& backend, Precision precision) {
  constexpr std::array kInput{4.0, 3.0, 2.0, 1.0};
  constexpr std::array kNearest{0.853553390593, 0.5, 0.146446609407, 0.0};
  ProjectOptions options;
  options.l1 = 1.5;
  options.l2 = 1;
  options.precision = precision;
  const Matrix found = project_on(backend, MatrixView::column_major(kInput.data(), {4, 1}), options).vectors;
  for (Index i = 0; i < 4; ++i) {
    if (!(std::abs(found(i, 0) - kNearest.at(i)) < 1e-6)) {
      throw std::runtime_error(fmt::format("a projection gave {} for {}", found(i, 0), kNearest.at(i)));
    }
  }
}

/// Three disjoint blocks, long enough to need whole blocks of GPU threads, have an exact factorization.
void check_known_factorization(const kernels::Backend& backend, Precision precision, Path path) {
  constexpr Index kParts = 3;
  constexpr Index kPartRows = 100;
  Matrix x(kParts * kPartRows, 12);
  for (Index j = 0; j < x.columns(); ++j) {
    for (Index i = 0; i < kPartRows; ++i) x(j % kParts * kPartRows + i, j) = static_cast<double>(j + 1);
  }
  Options options;
  options.rank = kParts;
  options.sparseness_w = sparseness({x.data(), static_cast<std::size_t>(x.rows())});
  options.restarts = 4;
  options.max_iter = 32;
  options.refine = false;
  options.path = path;
  options.verdict = Judge::kNever;
  options.precision = precision;
  const Placement placement = place_on(backend, {x.shape()}, options);
  const double error = factorize_on(placement, x.view(), options).best.relative_error;
  if (!(error < 1e-4))
    throw std::runtime_error(fmt::format("an exact factorization ended at error {}", error));
}

}  // namespace

void self_check(const kernels::Backend& backend) {
  for (const Precision precision : {Precision::kFloat32, Precision::kFloat64}) {
    check_known_projection(backend, precision);
    for (const Path path : {Path::kGeneral, Path::kFused})
      check_known_factorization(backend, precision, path);
  }
}

DeviceSurvey survey_devices() {
  const GpuUse use;
  DeviceSurvey survey{{}, gpus().why_none};
  for (const kernels::Backends* backends : {&cpus(), &gpus().backends}) {
    for (const auto& backend : *backends) {
      DeviceReport& report =
          survey.devices.emplace_back(DeviceReport{backend->device(), backend->description(), ""});
      try {
        self_check(*backend);
      } catch (const std::exception& error) {
        report.failure = error.what();
      }
    }
  }
  return survey;
}

}  // namespace snmf
