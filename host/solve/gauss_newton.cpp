#include "host/solve/gauss_newton.hpp"

#include "host/solve/newton_system.hpp"
#include "host/solve/nnls.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

/// The most entries that one step stops at zero. Each costs about a tenth of a small system.
constexpr Index kMostStopped = 12;

struct FactorEntry {
  kernels::Side side;
  Index place;

  [[nodiscard]] double in(const Factors& factors) const { return factors[side].data()[place]; }
  bool operator==(const FactorEntry&) const = default;
};

/// The entry for which f(entry), in the entry's unit, is highest; and that height.
template <class F>
std::pair<FactorEntry, double> highest_in_units(const Factors& units, F f) {
  std::pair<FactorEntry, double> highest{};
  for (const kernels::Side side : {kW, kH}) {
    for (FactorEntry entry{side, 0}; entry.place < std::ssize(units[side].values()); ++entry.place) {
      const double unit = entry.in(units);
      if (unit > 0 && f(entry) > highest.second * unit) highest = {entry, f(entry) / unit};
    }
  }
  return highest;
}

/// The factors at the model's minimum among those that are not negative, or nearly so. Clipping a step at
/// zero instead would undo its gain in a narrow valley, and the same entries would cross again at every step.
Factors bounded_minimum(const LocalModel& model, const NewtonSystem& system) {
  // Of the longest move. Less than this is left to be clipped.
  constexpr double kNegligibleShare = 0.01;
  const Factors move = system.move_for(model.descent);
  const double longest =
      highest_in_units(model.units, [&](FactorEntry entry) { return std::abs(entry.in(move)); }).second;
  Factors unbounded = model.factors;
  add_to(unbounded, 1, move);

  // The dual problem: the forces, each lifting one stopped entry, that just keep them all at zero or above.
  std::vector<FactorEntry> stopped;
  std::vector<Factors> responses;
  std::vector<double> depths;
  std::vector<double> forces;
  Factors result = unbounded;
  while (std::ssize(stopped) < kMostStopped) {
    const auto [lowest, depth] =
        highest_in_units(model.units, [&](FactorEntry entry) { return -entry.in(result); });
    if (!(depth > kNegligibleShare * longest) || std::ranges::count(stopped, lowest) > 0) break;
    Factors force{Matrix(move[kW].rows(), move[kW].columns()), Matrix(move[kH].rows(), move[kH].columns())};
    force[lowest.side].data()[lowest.place] = 1;
    stopped.push_back(lowest);
    responses.push_back(system.move_for(force));
    depths.push_back(-lowest.in(unbounded));
    Matrix lifts(std::ssize(stopped), std::ssize(stopped));
    for (Index i = 0; i < lifts.rows(); ++i) {
      for (Index j = 0; j <= i; ++j) lifts(i, j) = lifts(j, i) = stopped[j].in(responses[i]);
    }
    forces = non_negative_minimum(lifts, depths, forces);
    result = unbounded;
    for (std::size_t i = 0; i < forces.size(); ++i) add_to(result, forces[i], responses[i]);
  }
  return result;
}

Factors free_minimum(const LocalModel& model, const NewtonSystem& system) {
  Factors result = model.factors;
  add_to(result, 1, system.move_for(model.descent));
  return result;
}

double system_size(const kernels::Problem& problem) {
  return Shape{problem.length(shorter_side(problem.shape)), problem.rank}.cells();
}

double cholesky_operations(const kernels::Problem& problem) { return std::pow(system_size(problem), 3) / 3; }

}  // namespace

double newton_operations(const kernels::Problem& problem) {
  const auto rank = static_cast<double>(problem.rank);
  const auto longer = static_cast<double>(std::max(problem.shape.rows, problem.shape.columns));
  const double size = system_size(problem);
  // The products that eliminate the longer factor, and the plain loops over its blocks, which are much
  // slower.
  const double products = (problem.missing > 0 ? 4 : 2) * size * size * longer;
  const double loops = 12 * longer * rank * rank * (size / rank + rank);
  return cholesky_operations(problem) + products + loops;
}

double newton_bytes(const kernels::Problem& problem) {
  // The system and its root, a few matrices of X's size, and the blocks and moves of both factors.
  const double factor_entries = Shape{problem.shape.rows + problem.shape.columns, problem.rank}.cells();
  return (2 * std::pow(system_size(problem), 2) + 8 * problem.shape.cells() +
          factor_entries * static_cast<double>(3 * problem.rank + kMostStopped + 16)) *
         sizeof(double);
}

bool DampedSteps::take(const LocalModel& model, double growth, double& operations, const Accepts& accepts) {
  constexpr double kMostDamping = 1e4;
  // What the system of a tiny problem costs in overhead alone.
  constexpr double kLeastOperations = 3e6;
  std::optional<NewtonSystem> system;
  is_near_saddle_ = false;
  while (damping_ < kMostDamping && operations > 0) {
    const bool is_reused = system && system->is_convex_in_b();
    if (!is_reused) system.emplace(model, damping_);
    operations -= is_reused ? cholesky_operations(problem_) : kLeastOperations + newton_operations(problem_);
    if (system->damp(damping_)) {
      if (accepts(model.has_exact_zeros ? bounded_minimum(model, *system) : free_minimum(model, *system)))
        return true;
      // Both factors may have moved too far, so both get more damping.
      system.reset();
    } else {
      is_near_saddle_ = true;
    }
    damping_ *= growth;
  }
  return false;
}

void DampedSteps::lower_damping(double divisor) {
  constexpr double kLeastDamping = 1e-13;
  damping_ = std::max(kLeastDamping, damping_ / divisor);
}

bool suits_gauss_newton(const kernels::Problem& problem) {
  constexpr double kMostRelativeCost = 4000;
  constexpr double kMostSize = 2e6;
  const double squared_rank = Shape{problem.rank, problem.rank}.cells();
  return !kernels::is_least_squares(problem.loss) &&
         problem.shape.cells() * (squared_rank + 4) <= kMostSize &&
         system_size(problem) * static_cast<double>(problem.rank) <= kMostRelativeCost;
}

std::optional<Factors> gauss_newton(Factors factors, const kernels::ScaledData& data,
                                    const kernels::Problem& problem, double to_beat) {
  constexpr int kMostSteps = 40;
  constexpr double kFirstDamping = 1e-3;
  // A step may gain little only because it is damped, so the damping then falls fast, and it gets a few more.
  constexpr int kMostIdleSteps = 5;
  // Of the gain that is needed. Steps along a plateau gain this little before they pick up.
  constexpr double kIdleShare = 0.002;
  const auto misfit_of = [&](const Factors& some) {
    return measure_fit(some, data, 1, problem.loss).misfit();
  };
  double misfit = misfit_of(factors);
  const auto keeps_if_better = [&](Factors moved) {
    Factors trial = made_feasible(std::move(moved), problem);
    const double reached = misfit_of(trial);
    if (!(reached < misfit)) return false;
    misfit = reached;
    factors = std::move(trial);
    return true;
  };
  const double idle_gain = kIdleShare * (misfit - to_beat);
  DampedSteps steps(problem, kFirstDamping);
  double operations = HUGE_VAL;
  for (int step = 0, idle = 0; step < kMostSteps && idle < kMostIdleSteps; ++step) {
    const double before = misfit;
    const double first_damping = steps.damping();
    const LocalModel model(factors, data, problem, Hessian::kGaussNewton);
    if (!steps.take(model, idle > 0 ? 100 : 10, operations, keeps_if_better)) break;
    idle = before - misfit < idle_gain ? idle + 1 : 0;
    // Less damping has just failed, so that is not what holds the steps back.
    if (idle > 2 && steps.damping() > first_damping) break;
    steps.lower_damping(idle > 0 ? 300 : 10);
  }
  return misfit < to_beat ? std::optional(std::move(factors)) : std::nullopt;
}

}  // namespace snmf
