#include "host/ambiguity/relaxation.hpp"

#include <ClpSimplex.hpp>
#include <algorithm>
#include <cfloat>
#include <numeric>

#include "host/checker/geometry.hpp"
#include "host/core/sparseness.hpp"

namespace snmf {
namespace {

/// Those that the known solutions' vector k touches or nears, and a few from all round.
std::vector<Index> telling_walls(const Walls& walls, const std::vector<Mixing>& known, kernels::Side side,
                                 Index k, Index most) {
  std::vector<Index> order(walls.count());
  std::iota(order.begin(), order.end(), 0);
  if (walls.count() <= most) return order;
  std::vector<double> heights(walls.count(), HUGE_VAL);
  for (const Mixing& mixing : known) {
    for (const Index wall : order)
      heights[wall] = std::min(heights[wall], dot(walls.normal(wall), column_of(mixing[side], k)));
  }
  std::ranges::stable_sort(order, {}, [&](Index wall) { return heights[wall]; });
  const Index near = most - walls.rank();
  const Index touched = std::ranges::count_if(heights, [](double height) { return height < 1e-9; });
  std::vector<Index> chosen =
      spread_out(walls.normals, {order.begin(), order.begin() + std::max(near, touched)}, near);
  for (const Index wall : spread_out(walls.normals, order, walls.rank() + 1)) {
    if (std::ranges::count(chosen, wall) == 0) chosen.push_back(wall);
  }
  return chosen;
}

}  // namespace

Relaxation::Relaxation(const FeasibleSet& set, std::vector<Index> components,
                       const std::vector<Mixing>& known)
    : set_(set),
      components_(std::move(components)),
      rank_(set.rank()),
      size_(rank_ * (2 + rank_) + (set.held[kH] ? rank_ * (rank_ + 1) / 2 : 0)),
      rounding_(8 * DBL_EPSILON * static_cast<double>(set.factors[kW].rows() + set.factors[kH].rows() + 500)),
      low_(size_ * components_.size()),
      high_(low_) {
  // A row of H has a known sum, and each line of W at sum 1 has entries from 0 to 1 in any solution.
  const Matrix points = set.walls[kW].normals.transposed();
  const std::array limits{
      std::sqrt(static_cast<double>(points.rows())) / checker::least_singular_value(points, rounding_),
      std::reduce(set.lifted[kH].column(0), set.lifted[kH].column(1)) /
          checker::least_singular_value(set.lifted[kH], rounding_)};
  if (!std::ranges::all_of(limits, [](double limit) { return limit > 0 && limit < 1e5; })) return;
  for (Index place = 0; place < std::ssize(components_); ++place) {
    auto& walls = chosen_walls_.emplace_back();
    for (const auto side : {kW, kH}) {
      walls[side] = telling_walls(set.walls[side], known, side, components_[place],
                                  rank_ < 4 || components_.size() == 1 ? 16 : 8);
      std::fill_n(&low_[first_of(side, place)], rank_, -2 * limits[side]);
      std::fill_n(&high_[first_of(side, place)], rank_, 2 * limits[side]);
    }
  }
  build();
}

Relaxation::~Relaxation() = default;

Index Relaxation::product_at(kernels::Side side, Index place, Index i, Index j) const {
  const Index first = place * size_ + 2 * rank_;
  return side == kW ? first + i * rank_ + j
                    : first + rank_ * rank_ + std::max(i, j) * (std::max(i, j) + 1) / 2 + std::min(i, j);
}

/// Each has a last entry, its constant, and none of the numbers that it was made from exceeds 2.
std::vector<Point> Relaxation::normals_for(kernels::Side side, Index place) const {
  const Index k = components_[place];
  std::vector<Point> normals;
  const auto add = [&](Point normal, double constant, double size) {
    normal.push_back(constant);
    scale(normal, 1 / size);
    normals.push_back(std::move(normal));
  };
  for (const Index wall : chosen_walls_[place][side])
    add({set_.walls[side].normal(wall).begin(), set_.walls[side].normal(wall).end()}, 0, 1);
  for (Index j = 0; j < rank_; ++j) {
    const double low = low_[first_of(side, place) + j];
    const double high = high_[first_of(side, place) + j];
    Point axis = axis_point(rank_, j);
    add(axis, -low, 1 + std::abs(low));
    scale(axis, -1);
    add(axis, high, 1 + std::abs(high));
  }
  if (side == kW) return normals;
  const Matrix& gram = set_.grams[kH];
  const double largest = std::ranges::max(gram.values());
  for (Index j = 0; j < rank_; ++j) {
    if (j != k) add(set_.label_wall(k, j), 0, largest);
  }
  // The sphere lies on one side of its tangent plane at the true row.
  Point inward(gram.column(k), gram.column(k + 1));
  scale(inward, -1);
  if (set_.held[kH]) add(inward, (largest + gram(k, k)) / 2, largest);
  return normals;
}

void Relaxation::add_equation(Condition condition) {
  conditions_.push_back(condition);
  for (auto& [unknown, value] : condition.terms) value = -value;
  condition.value = -condition.value;
  conditions_.push_back(std::move(condition));
}

void Relaxation::add_products(Index place) {
  const std::vector<Point> on_q = normals_for(kH, place);
  for (const auto side : {kW, kH}) {
    const std::vector<Point> normals = normals_for(side, place);
    for (std::size_t b = 0; b < normals.size(); ++b) {
      const Point& first = normals[b];
      Condition& alone = conditions_.emplace_back(Condition{{}, -first[rank_]});
      for (Index i = 0; i < rank_; ++i) alone.terms.emplace_back(first_of(side, place) + i, first[i]);
      for (std::size_t a = side == kH ? b : 0; a < on_q.size() && (side == kW || set_.held[kH]); ++a) {
        // As q sums to 1, its constant can join its coefficients.
        Point second(rank_);
        for (Index j = 0; j < rank_; ++j) second[j] = on_q[a][j] + on_q[a][rank_];
        Condition& product = conditions_.emplace_back();
        for (Index j = 0; j < rank_; ++j) {
          product.terms.emplace_back(first_of(kH, place) + j, first[rank_] * second[j]);
          for (Index i = 0; i < rank_; ++i)
            product.terms.emplace_back(product_at(side, place, i, j), first[i] * second[j]);
        }
      }
    }
  }
}

void Relaxation::add_identities(Index place) {
  const Matrix& gram = set_.grams[kH];
  const double largest = std::ranges::max(gram.values());
  Condition sum{{}, 1};
  Condition trace{{}, 1};
  // The sphere, between the least and the largest of the true rows' norms.
  Condition long_enough{{}, 1 / largest};
  Condition short_enough{{}, -1};
  for (Index i = 0; i < rank_; ++i) {
    sum.terms.emplace_back(first_of(kH, place) + i, 1);
    trace.terms.emplace_back(product_at(kW, place, i, i), 1);
    for (const auto side : {kW, kH}) {
      if (side == kH && !set_.held[kH]) continue;
      Condition margin{{{first_of(side, place) + i, -1}}, 0};
      for (Index j = 0; j < rank_; ++j) {
        const Index unknown = product_at(side, place, i, j);
        margin.terms.emplace_back(unknown, 1);
        const Index a = first_of(side, place) + i;
        const Index b = first_of(kH, place) + j;
        std::tie(low_[unknown], high_[unknown]) =
            std::minmax({low_[a] * low_[b], low_[a] * high_[b], high_[a] * low_[b], high_[a] * high_[b]});
        if (side == kH)
          long_enough.terms.emplace_back(unknown, gram(i, j) / largest),
              short_enough.terms.emplace_back(unknown, -gram(i, j) / largest);
      }
      add_equation(std::move(margin));
    }
  }
  add_equation(std::move(sum));
  add_equation(std::move(trace));
  if (set_.held[kH]) conditions_.insert(conditions_.end(), {long_enough, short_enough});
}

// Clp gets the dual, which has few rows: the conditions' multipliers that add up to the direction.
void Relaxation::build() {
  conditions_.clear();
  for (Index place = 0; place < std::ssize(components_); ++place) add_products(place), add_identities(place);
  for (Index entry = 0; std::ssize(components_) == rank_ && entry < rank_ * rank_; ++entry) {
    Condition total{{}, entry / rank_ == entry % rank_ ? 1.0 : 0.0};
    for (Index place = 0; place < rank_; ++place)
      total.terms.emplace_back(product_at(kW, place, entry / rank_, entry % rank_), 1);
    add_equation(std::move(total));
  }
  std::vector<int> starts{0};
  std::vector<int> unknowns;
  std::vector<double> values;
  std::vector<double> costs;
  Point merged(low_.size());
  for (const Condition& condition : conditions_) {
    for (const auto& [unknown, value] : condition.terms) merged[unknown] += value;
    for (const auto& [unknown, ignored] : condition.terms) {
      if (const double value = std::exchange(merged[unknown], 0); std::abs(value) > 1e-14)
        unknowns.push_back(static_cast<int>(unknown)), values.push_back(value);
    }
    starts.push_back(static_cast<int>(values.size()));
    // A little room keeps the multipliers finite where the conditions pin a vector.
    costs.push_back(-condition.value + 1e-9);
  }
  const std::unique_ptr<ClpSimplex> earlier = std::exchange(program_, std::make_unique<ClpSimplex>());
  program_->setLogLevel(0);
  program_->loadProblem(static_cast<int>(costs.size()), static_cast<int>(merged.size()), starts.data(),
                        unknowns.data(), values.data(), nullptr, nullptr, costs.data(), merged.data(),
                        merged.data());
  if (earlier) program_->copyinStatus(earlier->statusArray());
  program_->scaling(0);
  program_->setPrimalTolerance(1e-9);
  program_->setDualTolerance(1e-8);
}

// Any multipliers y give a true bound: direction x = y (A x) + remainder x (Neumaier and Shcherbina 2004).
double Relaxation::least(kernels::Side side, Index place, std::span<const double> direction) {
  Point remainder(low_.size());
  std::ranges::copy(direction, remainder.begin() + first_of(side, place));
  for (int row = 0; row < std::ssize(remainder); ++row)
    program_->setRowBounds(row, remainder[row], remainder[row]);
  program_->setMaximumIterations(20 * static_cast<int>(remainder.size()));
  // Only the direction changes between calls, so Clp may keep its work areas and its factorization.
  constexpr int kKeepEverything = 7;
  program_->dual(0, kKeepEverything);

  double bound = 0;
  double weight = norm_of(direction);
  for (std::size_t c = 0; c < conditions_.size(); ++c) {
    const double multiplier = program_->getColSolution()[c];
    if (!(multiplier > 0)) continue;
    bound += multiplier * conditions_[c].value;
    weight += std::abs(multiplier);
    for (const auto& [unknown, value] : conditions_[c].terms) remainder[unknown] -= multiplier * value;
  }
  double sizes = 1;
  for (std::size_t j = 0; j < remainder.size(); ++j) {
    bound += std::min(remainder[j] * low_[j], remainder[j] * high_[j]);
    sizes += std::max(-low_[j], high_[j]);
  }
  // Covers the errors of the conditions' numbers, and those of these sums.
  bound -= 16 * rounding_ * weight * sizes;
  const double in_box = least_in_box(side, place, direction);
  return bound > in_box ? bound : in_box;
}

double Relaxation::least_in_box(kernels::Side side, Index place, std::span<const double> direction) const {
  const auto shifted_by = [&](double shift) {
    double bound = shift;
    for (Index j = 0; j < rank_; ++j) {
      const double low = low_[first_of(side, place) + j];
      const double high = high_[first_of(side, place) + j];
      bound += std::min((direction[j] - shift) * low, (direction[j] - shift) * high) -
               rounding_ * (std::abs(direction[j]) + std::abs(shift)) * std::max({-low, high, 1.0});
    }
    return bound;
  };
  double best = shifted_by(0);
  // As q sums to 1, any one of its coefficients can be put in terms of the others.
  for (Index j = 0; side == kH && j < rank_; ++j) best = std::max(best, shifted_by(direction[j]));
  return best;
}

Point Relaxation::last_point(kernels::Side side, Index place) const {
  const double* const first = program_->dualRowSolution() + first_of(side, place);
  Point point(first, first + rank_);
  scale(point, -1);
  return point;
}

void Relaxation::tighten(int most_rounds) {
  double before = HUGE_VAL;
  for (int round = 0; round < most_rounds; ++round) {
    double width = 0;
    for (Index place = 0; place < std::ssize(components_); ++place) {
      for (const auto side : {kH, kW}) {
        for (Index j = 0; j < rank_; ++j) {
          const Index unknown = first_of(side, place) + j;
          Point axis = axis_point(rank_, j);
          low_[unknown] = std::max(low_[unknown], least(side, place, axis));
          scale(axis, -1);
          high_[unknown] = std::min(high_[unknown], -least(side, place, axis));
          width += high_[unknown] - low_[unknown];
        }
      }
      build();
    }
    if (width < 1e-5 || width > 0.98 * std::exchange(before, width)) break;
  }
}

}  // namespace snmf
