#include "host/solve/steady_loss.hpp"

#include <random>

#include "host/core/sparseness.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/solution.hpp"

namespace snmf {

bool leaves_outliers(const kernels::FitScale& loss) { return loss.loss == Loss::kHuber || loss.degree() < 1; }

double steady_part(const Factors& factors, double misfit, const kernels::ScaledData& data, Loss loss) {
  constexpr Index kDraws = 1024;
  // Gaussian noise has a mean term of 2.2 times the median, so none of its loss counts as steady.
  constexpr double kMeanPerMedian = 4;
  const Shape shape = data.x.shape();
  const kernels::FitScale scale = data.fit_scale(loss);
  const PowerOfTwo unit(data.exponent);
  std::minstd_rand random(static_cast<unsigned>(shape.rows));
  std::vector<double> terms;
  for (Index draw = 0; draw < kDraws; ++draw) {
    const auto row = static_cast<Index>(random() % shape.rows);
    const auto column = static_cast<Index>(random() % shape.columns);
    const double x = unit.times(data.x.dense()(row, column));
    // Zeros are often fitted exactly, and would make the median 0.
    if (x == 0 || std::isnan(x)) continue;
    double fitted = 0;
    for (Index k = 0; k < factors[kW].columns(); ++k) fitted += factors[kW](row, k) * factors[kH](column, k);
    terms.push_back(data.terms.weight(row, column) * scale.entry<double>(x, fitted));
  }
  if (terms.empty() || !std::isfinite(misfit)) return 0;
  const double count = shape.cells() * static_cast<double>(terms.size()) / kDraws;
  const double typical = kMeanPerMedian * count * median_of(std::move(terms));
  const double typical_misfit = scale.misfit({typical, typical});
  return std::max(0.0, misfit * misfit - typical_misfit * typical_misfit);
}

double share_in_noise(const Factors& factors, const kernels::ScaledData& data,
                      const kernels::Problem& problem) {
  const bool has_outliers = leaves_outliers(data.fit_scale(problem.loss));
  if (data.x.sparse() != nullptr || (!has_outliers && data.terms.steady == 0)) return 1;
  const Fit fit = measure_fit(factors, data, problem.threads, problem.loss);
  const double misfit = fit.scale.misfit(fit.sums);
  const double steady = steady_part(factors, misfit, data, problem.loss);
  // Under least squares only a negative entry can be such an outlier, and most of those are noise.
  return kernels::StopRule{.steady = has_outliers ? steady : std::min(steady, data.terms.steady)}
      .falling_share(misfit);
}

}  // namespace snmf
