#include "host/ambiguity/noise.hpp"

#include <algorithm>
#include <mutex>

#include "host/ambiguity/movement.hpp"
#include "host/core/method.hpp"
#include "host/core/parallel.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/steady_loss.hpp"
#include "host/uniqueness/polyhedron.hpp"

namespace snmf {
namespace {

/// Coordinate descent toward a group's own product, which stands in for the data, with a reward for moving
/// one vector along a direction. The pushed side's vectors keep unit norm, so that the reward can only turn
/// it.
class Push {
 public:
  Push(Factors part, kernels::UnitL1 unit_l1, kernels::Side side, Index k, double sign)
      : start_(std::move(part)),
        unit_l1_(std::move(unit_l1)),
        side_(side),
        k_(k),
        direction_(start_[side].rows()) {
    Matrix& own = start_[side];
    for (Index j = 0; j < own.columns(); ++j) {
      const double norm = norm_of(column_of(own, j));
      scale(column_of(own, j), 1 / norm), scale(column_of(start_[1 - side], j), norm);
      // A lone vector has no other to head for, so its entries go up and down in turn.
      for (Index i = 0; i < own.rows(); ++i)
        direction_[i] += sign * (j != k ? own(i, j) : (i % 2 == 0 ? 1e-6 : -1e-6));
    }
    factors_ = previous_ = start_;
    aim(direction_);
  }

  [[nodiscard]] const Factors& factors() const { return factors_; }
  [[nodiscard]] double weight() const { return norm_of(column_of(start_[1 - side_], k_)); }
  [[nodiscard]] double cosine() const {
    return dot(column_of(start_[side_], k_), column_of(factors_[side_], k_));
  }

  /// Then turns the direction toward where the vector went, which leads to the way that costs least.
  void run(double reward, int sweeps) {
    constexpr double kMomentum = 0.7;
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      for (const auto side : {kW, kH}) {
        for (std::size_t i = 0; i < factors_[side].values().size(); ++i) {
          double& entry = factors_[side].data()[i];
          const double change = entry - std::exchange(previous_[side].data()[i], entry);
          entry += sweep + 1 < sweeps ? kMomentum * change : 0;
        }
      }
      update(side_, reward);
      update(static_cast<kernels::Side>(1 - side_), 0);
    }
    aim(column_of(factors_[side_], k_));
  }

 private:
  void aim(std::span<const double> toward) {
    const std::span<const double> origin = column_of(start_[side_], k_);
    const double overlap = dot(toward, origin);
    Point across(toward.size());
    std::ranges::transform(toward, origin, across.begin(),
                           [&](double a, double b) { return a - overlap * b; });
    if (!(norm_of(across) > 1e-14)) return;
    scale(across, 1 / norm_of(across));
    direction_ = std::move(across);
  }

  void update(kernels::Side side, double reward) {
    Matrix& vectors = factors_[side];
    const Matrix& other = factors_[1 - side];
    const Matrix gram = inner_products(other, other);
    const Matrix overlaps = product_of({start_[side], inner_products(other, start_[1 - side])});
    Matrix wanted(vectors.rows(), 1);
    for (Index j = 0; j < vectors.columns(); ++j) {
      for (Index i = 0; i < vectors.rows(); ++i)
        wanted(i, 0) = overlaps(i, j) + (side == side_ && j == k_ ? reward * direction_[i] : 0);
      for (Index l = 0; l < vectors.columns(); ++l) {
        for (Index i = 0; l != j && i < vectors.rows(); ++i) wanted(i, 0) -= gram(l, j) * vectors(i, l);
      }
      const double norm = norm_of(wanted.values());
      if (!(norm > 0 && std::ranges::max(wanted.values()) > 0)) {
        std::ranges::copy(column_of(start_[side], j), vectors.column(j));
        continue;
      }
      Matrix unit = wanted;
      scale(entries_of(unit), 1 / norm);
      if (unit_l1_[side].empty()) {
        for (double& entry : entries_of(unit)) entry = std::max(0.0, entry);
        scale(entries_of(unit), 1 / norm_of(unit.values()));
      } else {
        cpus().front()->project_columns(unit, unit_l1_[side][j], Precision::kFloat64, 1);
      }
      if (side != side_) scale(entries_of(unit), std::max(1e-9 * norm, dot(unit.values(), wanted.values())));
      std::ranges::copy(unit.values(), vectors.column(j));
    }
  }

  Factors start_;
  kernels::UnitL1 unit_l1_;
  kernels::Side side_;
  Index k_;
  Point direction_;
  Factors factors_;
  Factors previous_;
};

}  // namespace

bool push_within_noise(const Factors& solution, const kernels::ScaledData& data,
                       const kernels::Problem& problem, double loss_share, bool both_ways, double operations,
                       int threads, const std::function<void(const Factors&)>& on_fit) {
  constexpr Index kMostTogether = 10;
  constexpr double kLeastSteps = 3;
  constexpr double kMostSteps = 12;
  constexpr double kLeastSweeps = 2;
  constexpr double kMostSweeps = 16;
  const std::vector<ComponentGroup> groups = groups_of(solution, kMostTogether);
  const auto size = static_cast<double>(groups.front().members.size());
  const auto lines = static_cast<double>(problem.shape.rows + problem.shape.columns);
  const double sweep_cost = lines * size * (16 * size + 200);
  const double cells = data.x.sparse() != nullptr ? 8 * static_cast<double>(data.x.sparse()->nonzeros())
                                                  : problem.shape.cells();
  const double loss_cost =
      cells * (2 * static_cast<double>(problem.rank) + (kernels::is_least_squares(problem.loss) ? 40 : 200));
  const double for_each_push = operations / static_cast<double>(problem.rank * (both_ways ? 4 : 2));
  const double steps =
      std::min(kMostSteps, std::floor(for_each_push / (loss_cost + 2 * kLeastSweeps * sweep_cost)));
  if (steps < kLeastSteps) return false;
  const auto sweeps =
      static_cast<int>(std::min(kMostSweeps, (for_each_push / steps - loss_cost) / sweep_cost));

  const Fit best = measure_fit(solution, data, problem.threads, problem.loss);
  const double in_noise = share_in_noise(solution, data, problem);
  loss_share *= in_noise;
  const double error = in_noise < 1 ? std::min(best.error(), best.misfit()) : best.error();
  const double allowed_change = error * std::sqrt(loss_share * data.squares);
  std::mutex turn;
  const auto push = [&](const ComponentGroup& group, kernels::Side side, Index place, double sign) {
    kernels::UnitL1 unit_l1;
    for (const auto held : {kW, kH}) {
      for (std::size_t i = 0; !problem.unit_l1[held].empty() && i < group.members.size(); ++i)
        unit_l1[held].push_back(problem.unit_l1[held][group.members[i]]);
    }
    Push pushed(group.part_of(solution), std::move(unit_l1), side, place, sign);
    Factors fit = solution;
    std::optional<Factors> furthest;
    double least_cosine = 1;
    double reward = allowed_change * pushed.weight() / 4;
    for (int step = 0; step < steps; ++step) {
      pushed.run(reward, sweeps);
      group.put_back(pushed.factors(), fit);
      const double used =
          (std::pow(measure_fit(fit, data, problem.threads, problem.loss).misfit() / best.misfit(), 2) - 1) /
          loss_share;
      if (used <= 1 && pushed.cosine() < least_cosine)
        least_cosine = pushed.cosine(), furthest = pushed.factors();
      reward *= used > 0.1 ? std::max(0.2, std::sqrt(0.9 / used)) : 3;
    }
    if (!furthest) return;
    group.put_back(*furthest, fit);
    const std::lock_guard lock(turn);
    on_fit(fit);
  };
  std::vector<std::pair<const ComponentGroup*, Index>> leaders;
  for (const ComponentGroup& group : groups) {
    for (Index place = 0; place < group.leaders; ++place) leaders.emplace_back(&group, place);
  }
  in_parallel(2 * std::ssize(leaders), outer_threads(2 * std::ssize(leaders), threads), [&](Index index) {
    const auto [group, place] = leaders[index / 2];
    const kernels::Side side = index % 2 == 0 ? kW : kH;
    push(*group, side, place, 1);
    if (both_ways) push(*group, side, place, -1);
  });
  return true;
}

}  // namespace snmf
