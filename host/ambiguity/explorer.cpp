#include "host/ambiguity/explorer.hpp"

#include <algorithm>
#include <numeric>

#include "host/core/sparseness.hpp"
#include "host/uniqueness/mixing.hpp"

namespace snmf {
namespace {

/// What a solution may miss its conditions by, each on the scale of 1.
constexpr double kFeasible = 2e-12;
/// A smaller gain is not worth another step, nor another stored solution.
constexpr double kLeastGain = 1e-9;

/// A fall in a cosine that is more than its rounding.
constexpr double kLeastTurn = 1e-14;

Point times_gram(const Matrix& gram, std::span<const double> vector) {
  Point product(gram.rows());
  for (Index j = 0; j < gram.rows(); ++j) product[j] = dot(column_of(gram, j), vector);
  return product;
}

/// How a linear function of one vector's coefficients changes with D. H's row k gains D_kj of row j, and W's
/// column k loses D_jk of column j.
void write_slopes(const Mixing& mixing, kernels::Side side, std::span<const double> normal, Point& slopes) {
  for (Index j = 0; j < std::ssize(slopes); ++j)
    slopes[j] = (side == kH ? 1 : -1) * dot(normal, column_of(mixing[side], j));
}

/// Where those slopes lie in D, which is stored row by row.
std::pair<Index, Index> first_and_stride(kernels::Side side, Index k, Index rank) {
  return side == kH ? std::pair(k * rank, Index{1}) : std::pair(k, rank);
}

}  // namespace

Explorer::Explorer(const FeasibleSet& set, double& operations)
    : set_(set),
      rank_(set.rank()),
      operations_(operations),
      steps_(rank_ * rank_),
      solutions_{{identity(rank_), identity(rank_)}} {
  for (const auto side : {kW, kH}) {
    for (Index k = 0; k < rank_; ++k)
      sums_[side].push_back(std::reduce(set.factors[side].column(k), set.factors[side].column(k + 1)));
  }
}

double Explorer::Goal::at(const Mixing& mixing) const { return f(column_of(mixing[side], k), nullptr); }

Explorer::Goal Explorer::along(kernels::Side side, Index k, Point direction) {
  scale(direction, 1 / norm_of(direction));
  return {side, k, [direction = std::move(direction)](std::span<const double> coefficients, Point* gradient) {
            if (gradient != nullptr) *gradient = direction;
            return dot(direction, coefficients);
          }};
}

/// Minus the cosine with the given vector.
Explorer::Goal Explorer::away(kernels::Side side, Index k) const {
  return {side, k, [&gram = set_.grams[side], k](std::span<const double> coefficients, Point* gradient) {
            const Point overlaps = times_gram(gram, coefficients);
            const double squares = dot(overlaps, coefficients);
            const double norms = std::sqrt(squares * gram(k, k));
            for (Index j = 0; gradient != nullptr && j < gram.rows(); ++j)
              (*gradient)[j] = (overlaps[j] * overlaps[k] / squares - gram(j, k)) / norms;
            return -overlaps[k] / norms;
          }};
}

double Explorer::linearise(const Mixing& mixing, double reach) {
  steps_.clear();
  double violation = 0;
  Point slopes(rank_);
  const auto add = [&](kernels::Side side, Index k, double value, bool is_equation) {
    const auto [first, stride] = first_and_stride(side, k, rank_);
    is_equation ? steps_.add_equation(slopes, value, first, stride)
                : steps_.add(slopes, value, first, stride);
    violation = std::isfinite(value) ? std::max(violation, is_equation ? std::abs(value) : -value) : HUGE_VAL;
  };
  for (const auto side : {kW, kH}) {
    const Walls& walls = set_.walls[side];
    operations_ -= static_cast<double>(12 * walls.count() * rank_ * rank_ + 3000);
    for (Index wall = 0; wall < walls.count(); ++wall) {
      write_slopes(mixing, side, walls.normal(wall), slopes);
      const double most_change = reach * std::sqrt(dot(slopes, slopes));
      for (Index k = 0; k < rank_; ++k) {
        if (const double value = side == kH ? slopes[k] : -slopes[k]; !(value > most_change))
          add(side, k, value, false);
      }
    }
    for (Index k = 0; k < rank_ && set_.held.at(side); ++k) {
      // The logarithm of the vector's 2-norm over its sum, which must stay as it was.
      const std::span<const double> own = column_of(mixing[side], k);
      Point normal = times_gram(set_.grams[side], own);
      const double squares = dot(normal, own);
      const double sum = dot(sums_[side], own);
      for (Index j = 0; j < rank_; ++j) normal[j] = normal[j] / squares - sums_[side][j] / sum;
      write_slopes(mixing, side, normal, slopes);
      add(side, k, std::log(std::sqrt(squares / set_.grams[side](k, k)) * sums_[side][k] / sum), true);
    }
  }
  for (Index k = 0; k < rank_; ++k) {
    write_slopes(mixing, kH, sums_[kH], slopes);
    add(kH, k, slopes[k] - sums_[kH][k], true);
    for (Index j = 0; j < rank_; ++j) {
      if (j != k) write_slopes(mixing, kH, set_.label_wall(k, j), slopes), add(kH, k, slopes[k], false);
    }
  }
  return violation;
}

std::optional<Mixing> Explorer::stepped(const Mixing& mixing, const Point& change) {
  Mixing next{identity(rank_), mixing[kH]};
  for (Index k = 0; k < rank_; ++k) {
    for (Index j = 0; j < rank_; ++j) {
      for (Index l = 0; l < rank_; ++l) next[kH](l, k) += change[k * rank_ + j] * mixing[kH](l, j);
    }
  }
  return solve_linear(next[kH].transposed(), next[kW]) ? std::optional(std::move(next)) : std::nullopt;
}

std::optional<Mixing> Explorer::restored(Mixing mixing) {
  constexpr int kMostSteps = 8;
  // A wall that this leaves out and a step breaks is met at the next step.
  constexpr double kReach = 0.02;
  double before = HUGE_VAL;
  for (int step = 0; step < kMostSteps; ++step) {
    const double violation = linearise(mixing, kReach);
    if (violation <= kFeasible) return mixing;
    if (!(violation < std::exchange(before, violation))) break;
    const std::optional<Point> change = steps_.nearest_to(Point(rank_ * rank_), operations_);
    std::optional<Mixing> next = change ? stepped(mixing, *change) : std::nullopt;
    if (!next) break;
    mixing = std::move(*next);
  }
  return std::nullopt;
}

// Each step projects a long stride up the gradient onto the linearised conditions, and goes at most `radius`
// of the way. Near a corner of the feasible set that is Newton's method.
Mixing Explorer::climb(const Goal& goal, Mixing mixing) {
  constexpr int kMostSteps = 40;
  constexpr double kStrideOverRadius = 20;
  constexpr double kMostRadius = 0.6;
  const auto [first, stride] = first_and_stride(goal.side, goal.k, rank_);
  Point gradient(rank_);
  Point slopes(rank_);
  double radius = 0.1;
  for (int step = 0; step < kMostSteps && operations_ > 0; ++step) {
    const double value = goal.f(column_of(mixing[goal.side], goal.k), &gradient);
    write_slopes(mixing, goal.side, gradient, slopes);
    if (!(norm_of(slopes) > kLeastGain)) break;
    Point target(rank_ * rank_);
    for (Index j = 0; j < rank_; ++j)
      target[first + j * stride] = kStrideOverRadius * radius * slopes[j] / norm_of(slopes);
    linearise(mixing, radius);
    std::optional<Point> change = steps_.nearest_to(std::move(target), operations_);
    if (!change) break;
    const double length = std::min(radius, norm_of(*change));
    if (length > 0) scale(*change, length / norm_of(*change));
    double promised = 0;
    for (Index j = 0; j < rank_; ++j) promised += slopes[j] * (*change)[first + j * stride];
    if (!(promised > kLeastGain)) break;
    std::optional<Mixing> next = stepped(mixing, *change);
    if (next) next = restored(std::move(*next));
    const double gained = next ? goal.at(*next) - value : -1;
    if (next && gained > 0) mixing = std::move(*next);
    radius = gained > promised / 3 ? std::min(kMostRadius, std::max(radius, 2 * length))
                                   : std::min(radius, length) / 4;
  }
  return mixing;
}

const Mixing& Explorer::best_for(const Goal& goal) const {
  const Mixing* best = &solutions_.front();
  double most = -HUGE_VAL;
  for (const Mixing& mixing : solutions_) {
    if (const double value = goal.at(mixing); value > most) most = value, best = &mixing;
  }
  operations_ -= static_cast<double>(30 * solutions_.size());
  return *best;
}

void Explorer::pursue(const Goal& goal, int other_starts) {
  double most = goal.at(best_for(goal));
  for (int start = 0; start <= other_starts && (start == 0 || solutions_.size() > 1); ++start) {
    Mixing reached = climb(goal, start == 0 ? best_for(goal) : solutions_[random_() % solutions_.size()]);
    if (!(goal.at(reached) > most + kLeastGain)) continue;
    most = goal.at(reached);
    solutions_.push_back(std::move(reached));
  }
}

void Explorer::add_start(const Factors& other) {
  const std::optional<Matrix> nearest = nearest_mixing(set_.factors, with_unit_sums(other, kH));
  Mixing mixing{identity(rank_), nearest.value_or(identity(rank_)).transposed()};
  if (!nearest || !solve_linear(*nearest, mixing[kW])) return;
  if (std::optional<Mixing> solution = restored(std::move(mixing)))
    solutions_.push_back(std::move(*solution));
}

std::vector<Mixing> Explorer::turn_vectors(Index leaders) {
  // The angle has no slope at the given vector, so each first heads toward and away from every other. The
  // first turns come early, in case the operations run out.
  for (Index shift = 1; shift < rank_ && operations_ > 0; ++shift) {
    for (const auto side : {kH, kW}) {
      for (Index k = 0; k < leaders; ++k) {
        for (const double sign : {1, -1}) {
          Point direction(rank_);
          direction[(k + shift) % rank_] = sign;
          Mixing headed = climb(along(side, k, std::move(direction)), solutions_.front());
          const Goal turning = away(side, k);
          if (turning.at(headed) > turning.at(solutions_.front()) + kLeastTurn)
            solutions_.push_back(climb(turning, std::move(headed)));
        }
      }
    }
  }
  std::vector<Mixing> furthest;
  for (const auto side : {kH, kW}) {
    for (Index k = 0; k < leaders && solutions_.size() > 1; ++k) {
      pursue(away(side, k), 2);
      furthest.push_back(best_for(away(side, k)));
    }
  }
  return furthest;
}

bool Explorer::stretch_entries(Index leaders) {
  constexpr Index kMostLines = 2000;
  // Lines far apart have their extremes at different solutions, so they come first and get more starts.
  constexpr Index kLinesWithMoreStarts = 24;
  if (solutions_.size() == 1) return operations_ > 0;
  const std::array<Walls, 2> lines{Walls(set_.factors[kW], nonzero_lines(set_.factors[kW])),
                                   Walls(set_.factors[kH], nonzero_lines(set_.factors[kH]))};
  std::array<std::vector<Index>, 2> orders;
  for (const auto side : {kW, kH}) {
    std::vector<Index> all(lines[side].count());
    std::iota(all.begin(), all.end(), 0);
    orders[side] = spread_out(lines[side].normals, std::move(all),
                              std::min(kMostLines, Index{20'000'000} / lines[side].count() + 50));
  }
  for (Index place = 0; place < kMostLines && operations_ > 0; ++place) {
    for (const auto side : {kH, kW}) {
      for (Index k = 0; k < leaders && place < std::ssize(orders[side]); ++k) {
        for (const double sign : {1, -1}) {
          const std::span<const double> line = lines[side].normal(orders[side][place]);
          Point direction(line.begin(), line.end());
          scale(direction, sign);
          pursue(along(side, k, std::move(direction)), place < kLinesWithMoreStarts ? 3 : 0);
        }
      }
    }
  }
  return operations_ > 0;
}

}  // namespace snmf
