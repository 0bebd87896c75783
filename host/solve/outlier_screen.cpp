#include "host/solve/outlier_screen.hpp"

#include <algorithm>

#include "host/core/blas.hpp"
#include "host/core/sparseness.hpp"

namespace snmf {

OutlierScreen::OutlierScreen(const Encoder& encoder, const MatrixView& w, double cut)
    : encoder_(encoder), w_(w), cut_(cut) {
  Sample level;
  for (Index row = 0; row < w.rows(); ++row) level.add(row, 1);
  level_fit_ = fit_of(Encoder(w, Loss::kFrobenius).encode(std::move(level)).h);
}

std::vector<double> OutlierScreen::fit_of(const std::vector<double>& h) const {
  std::vector<double> fitted(w_.rows());
  gemm(CblasNoTrans, CblasNoTrans, w_.rows(), Index{1}, w_.columns(), 1, w_.data(), w_.rows(), h.data(),
       w_.columns(), 0, fitted.data(), w_.rows());
  return fitted;
}

std::pair<Encoder::Code, Index> OutlierScreen::encode(const Sample& sample) const {
  constexpr int kMostRounds = 12;
  const std::vector<double> x = sample.entries(w_.rows());
  std::vector<double> fitted = level_fit_;
  std::vector<double> distances(x.size());
  std::ranges::transform(x, fitted, distances.begin(), std::divides{});
  scale(fitted, median_of(distances));
  Encoder::Code code;
  std::vector<Index> left_out;
  for (int round = 0; round < kMostRounds; ++round) {
    std::ranges::transform(x, fitted, distances.begin(), [](double a, double b) { return std::abs(a - b); });
    const double cut = std::max(cut_, median_of(distances));
    Sample kept;
    for (Index row = 0; row < w_.rows(); ++row) kept.add(row, distances[row] > cut ? NAN : x[row]);
    if (round > 0 && kept.missing == left_out) break;
    left_out = kept.missing;
    code = encoder_.encode(std::move(kept));
    fitted = fit_of(code.h);
  }
  const double largest = sample.values.empty() ? 1 : std::ranges::max(sample.values, {}, [](double value) {
    return std::abs(value);
  });
  code = {std::move(code.h), 0, 0, std::ilogb(largest)};
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (std::isnan(x[i])) continue;
    code.residual += std::pow(std::ldexp(x[i] - fitted[i], -code.exponent), 2);
    code.squares += std::pow(std::ldexp(x[i], -code.exponent), 2);
  }
  return {std::move(code), std::ssize(left_out) - std::ssize(sample.missing)};
}

}  // namespace snmf
