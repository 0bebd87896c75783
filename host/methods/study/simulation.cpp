#include "host/methods/study/simulation.hpp"

#include <algorithm>

#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// The correlation of delta and rho, by Welford's running means and sums of products.
class Correlation {
 public:
  void add(const kernels::AcceptedDraw& draw) {
    const double delta_deviation = draw.delta - mean_delta_;
    const double rho_deviation = draw.rho - mean_rho_;
    ++count_;
    mean_delta_ += delta_deviation / count_;
    mean_rho_ += rho_deviation / count_;
    delta_squares_ += delta_deviation * (draw.delta - mean_delta_);
    rho_squares_ += rho_deviation * (draw.rho - mean_rho_);
    products_ += delta_deviation * (draw.rho - mean_rho_);
  }
  [[nodiscard]] double value() const { return products_ / std::sqrt(delta_squares_ * rho_squares_); }

 private:
  double count_ = 0;
  double mean_delta_ = 0;
  double mean_rho_ = 0;
  double delta_squares_ = 0;
  double rho_squares_ = 0;
  double products_ = 0;
};

}  // namespace

SimulationResult run_draws(const kernels::Backend& backend, const kernels::Simulation& simulation,
                           Index accepted, double threshold, int threads,
                           const std::function<bool(Index)>& on_progress) {
  constexpr Index kFirstBatch = 4096;
  constexpr Index kLargestBatch = Index{1} << 19;
  SimulationResult result;
  Correlation of_all;
  Correlation below_threshold;
  for (Index first = 0, batch = kFirstBatch; result.accepted < accepted;
       first += batch, batch = std::min(2 * batch, kLargestBatch)) {
    if (!on_progress(result.accepted)) throw Interrupted();
    for (const kernels::AcceptedDraw& draw : backend.simulate(simulation, first, batch, threads)) {
      result.draws = draw.draw + 1;
      ++result.accepted;
      of_all.add(draw);
      if (draw.delta < threshold) {
        below_threshold.add(draw);
        if (++result.below_threshold <= SimulationResult::kMostPoints) result.points.push_back(draw);
      }
      if (result.accepted == accepted) break;
    }
  }
  result.correlation = of_all.value();
  result.correlation_below_threshold = below_threshold.value();
  return result;
}

}  // namespace snmf
