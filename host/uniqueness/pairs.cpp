#include "host/uniqueness/pairs.hpp"

#include <ClpSimplex.hpp>
#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <set>

#include "host/core/sparseness.hpp"

namespace snmf {
namespace {

/// Two walls are apart if no component is in both. The program has an equation for each two components, a
/// column for each pair that is apart, and a slack for each equation, whose sum it brings to zero.
class PairProgram {
 public:
  PairProgram(const Walls& walls, const Matrix& sphere, double& operations)
      : walls_(walls),
        rank_(walls.rank()),
        equations_(static_cast<int>(rank_ * (rank_ - 1) / 2)),
        operations_(operations) {
    choose_walls();
    for (Index k = 0; k < rank_; ++k) {
      for (Index j = 0; j < k; ++j) targets_.push_back(2 * (1 - sphere(j, k)));
    }
    std::vector<int> starts(equations_ + 1);
    std::iota(starts.begin(), starts.end(), 0);
    const std::vector<double> ones(equations_, 1);
    program_.setLogLevel(0);
    program_.loadProblem(equations_, equations_, starts.data(), starts.data(), ones.data(), nullptr, nullptr,
                         ones.data(), targets_.data(), targets_.data());
    program_.scaling(0);
    program_.setPrimalTolerance(1e-9);
  }

  PairsOutcome solve() {
    constexpr double kNoSlack = 1e-10;
    Matrix prices(rank_, rank_);
    std::fill_n(prices.data(), prices.values().size(), 1);
    for (bool is_first = true; add_pairs(prices, is_first); is_first = false) {
      if (!optimise()) return PairsOutcome::kPastTheLimit;
      if (program_.objectiveValue() < kNoSlack) return PairsOutcome::kAccepted;
      const double* price = program_.dualRowSolution();
      for (Index k = 0; k < rank_; ++k) {
        for (Index j = 0; j < k; ++j) prices(j, k) = prices(k, j) = *price++;
      }
      drop_idle_pairs();
    }
    return PairsOutcome::kNone;
  }

  /// The first solution may have too few pairs to fix a mixture, or tiny weights. This gives every pair a
  /// share of one common weight, as large as it can. The pair that counts most in an equation gets by far the
  /// largest.
  bool spread_weights() {
    constexpr double kLeastShare = 0.02;
    std::vector<std::pair<double, std::size_t>> leaders(equations_);
    for (std::size_t p = 0; p < pairs_.size(); ++p)
      for_each_product(pairs_[p], [&](int equation, double value) {
        leaders[equation] = std::max(leaders[equation], {value, p});
      });
    shares_.assign(pairs_.size(), kLeastShare);
    for (const auto& [value, p] : leaders) shares_[p] = 1;
    std::vector<double> totals(equations_);
    for (std::size_t p = 0; p < pairs_.size(); ++p)
      for_each_product(pairs_[p],
                       [&](int equation, double value) { totals[equation] += shares_[p] * value; });
    std::vector<int> equations(equations_);
    std::iota(equations.begin(), equations.end(), 0);
    for (const int slack : equations) program_.setColumnUpper(slack, 0);
    program_.addColumn(equations_, equations.data(), totals.data(), 0, COIN_DBL_MAX, -1);
    return optimise();
  }

  [[nodiscard]] std::vector<checker::WeightedPair> weighted_pairs() const {
    const double* const weights = program_.getColSolution() + equations_;
    std::vector<checker::WeightedPair> chosen;
    for (std::size_t p = 0; p < pairs_.size(); ++p) {
      const double weight = weights[p] + (shares_.empty() ? 0 : shares_[p] * weights[pairs_.size()]);
      if (weight > 0)
        chosen.push_back({walls_.lines[pairs_[p].first], walls_.lines[pairs_[p].second], weight});
    }
    return chosen;
  }

 private:
  using Pair = std::pair<Index, Index>;
  using Support = std::uint64_t;

  /// For each component, the walls in which it is purest.
  void choose_walls() {
    constexpr Index kMostWalls = 1500;
    // An entry this small may be a zero's rounding. The check does not depend on the choice.
    constexpr double kZero = 1e-12;
    std::set<Index> chosen;
    std::vector<Index> order(walls_.count());
    for (Index k = 0; k < rank_; ++k) {
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, std::greater{}, [&](Index wall) { return walls_.normals(k, wall); });
      const auto are_alike = [&](Index a, Index b) {
        return std::ranges::equal(walls_.normal(a), walls_.normal(b));
      };
      const Index distinct = std::unique(order.begin(), order.end(), are_alike) - order.begin();
      chosen.insert(
          order.begin(),
          order.begin() + std::min(distinct, walls_.count() <= kMostWalls ? kMostWalls : kMostWalls / rank_));
    }
    for (const Index wall : chosen) {
      Support support = 0;
      for (Index k = 0; k < rank_; ++k) support |= walls_.normals(k, wall) > kZero ? Support{1} << k : 0;
      supports_[wall] = support;
    }
  }

  template <class F>
  void for_each_product(Pair pair, F f) const {
    for (Support first = supports_.at(pair.first); first != 0; first &= first - 1) {
      for (Support second = supports_.at(pair.second); second != 0; second &= second - 1) {
        const int j = std::countr_zero(first);
        const int k = std::countr_zero(second);
        f(std::max(j, k) * (std::max(j, k) - 1) / 2 + std::min(j, k),
          walls_.normals(j, pair.first) * walls_.normals(k, pair.second));
      }
    }
  }

  /// Adds the pairs that would lower the slack most, or at first those with the fewest components. Returns
  /// whether there were any.
  bool add_pairs(const Matrix& prices, bool is_first) {
    constexpr double kLeastGain = 1e-7;
    std::vector<std::pair<double, Pair>> gains;
    Point priced(rank_);
    for (const auto& [first, support] : supports_) {
      for (Index k = 0; k < rank_; ++k) priced[k] = dot(column_of(prices, k), walls_.normal(first));
      for (auto other = supports_.upper_bound(first); other != supports_.end(); ++other) {
        if ((support & other->second) != 0) continue;
        // Pairs of few components keep the basis sparse, and so each pivot cheap.
        const double gain = dot(priced, walls_.normal(other->first));
        const double size = std::popcount(support) * std::popcount(other->second);
        if (gain > kLeastGain) gains.push_back({gain / size, {first, other->first}});
      }
    }
    operations_ -= std::pow(static_cast<double>(supports_.size()), 2) * static_cast<double>(rank_ + 20);
    std::ranges::sort(gains, std::greater{});
    const std::set<Pair> present(pairs_.begin(), pairs_.end());
    std::vector<int> starts{0};
    std::vector<int> equations;
    std::vector<double> values;
    // Otherwise the few best equations would take all the room.
    std::vector<int> served(equations_);
    for (const auto& [gain, pair] : gains) {
      std::pair<double, int> leading{0, 0};
      for_each_product(pair, [&](int equation, double value) {
        const double price = is_first ? 1 : program_.dualRowSolution()[equation];
        leading = std::max(leading, std::pair(value * price, equation));
      });
      if (served[leading.second] >= std::max(4, 400 / equations_) || present.contains(pair)) continue;
      ++served[leading.second];
      for_each_product(
          pair, [&](int equation, double value) { equations.push_back(equation), values.push_back(value); });
      starts.push_back(static_cast<int>(values.size()));
      pairs_.push_back(pair);
    }
    const auto count = static_cast<int>(starts.size() - 1);
    if (count > 0)
      program_.addColumns(count, nullptr, nullptr, nullptr, starts.data(), equations.data(), values.data());
    return count > 0;
  }

  void drop_idle_pairs() {
    constexpr double kIdle = 0.05;
    std::vector<int> idle;
    std::vector<Pair> kept;
    for (std::size_t p = 0; p < pairs_.size(); ++p) {
      const int column = equations_ + static_cast<int>(p);
      program_.dualColumnSolution()[column] > kIdle ? idle.push_back(column) : kept.push_back(pairs_[p]);
    }
    program_.deleteColumns(static_cast<int>(idle.size()), idle.data());
    pairs_ = std::move(kept);
  }

  bool optimise() {
    const double pivot_cost = 2e4 + 4 * std::pow(equations_, 2);
    program_.setMaximumIterations(static_cast<int>(std::clamp(operations_ / pivot_cost, 0.0, 1e9)));
    program_.primal();
    operations_ -= pivot_cost * (program_.numberIterations() + 10);
    return program_.isProvenOptimal();
  }

  const Walls& walls_;
  Index rank_;
  int equations_;
  double& operations_;
  /// By wall, for those that are used.
  std::map<Index, Support> supports_;
  std::vector<double> targets_;
  std::vector<Pair> pairs_;
  /// Of the common weight, once there is one.
  std::vector<double> shares_;
  ClpSimplex program_;
};

}  // namespace

PairsOutcome find_pairs(const Walls& walls, const Matrix& sphere, double& operations,
                        const std::function<bool(std::vector<checker::WeightedPair>)>& accept) {
  if (walls.rank() > kMostPairedRank || operations <= 0) return PairsOutcome::kPastTheLimit;
  PairProgram program(walls, sphere, operations);
  if (const PairsOutcome outcome = program.solve(); outcome != PairsOutcome::kAccepted) return outcome;
  if (accept(program.weighted_pairs())) return PairsOutcome::kAccepted;
  if (!program.spread_weights()) return PairsOutcome::kPastTheLimit;
  return accept(program.weighted_pairs()) ? PairsOutcome::kAccepted : PairsOutcome::kNone;
}

}  // namespace snmf
