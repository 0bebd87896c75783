#include "host/uniqueness/witness.hpp"

#include <algorithm>
#include <cfloat>

#include "host/core/sparseness.hpp"
#include "host/solve/leading_svd.hpp"
#include "host/solve/plan.hpp"
#include "host/solve/recheck.hpp"
#include "host/uniqueness/mixing.hpp"
#include "host/uniqueness/mixtures.hpp"
#include "host/uniqueness/structure.hpp"

namespace snmf {
namespace {

/// Rough distances of the search's starts from the solution, relative to the norms of its vectors.
constexpr std::array kSteps{0.03, 0.3, 0.004};

Factors stepped(Factors factors, const Factors& move, double step) {
  double largest = 0;
  for (const auto side : {kW, kH}) {
    for (Index k = 0; k < factors[side].columns(); ++k) {
      const double norm = norm_of(column_of(factors[side], k));
      if (norm > 0) largest = std::max(largest, norm_of(column_of(move[side], k)) / norm);
    }
  }
  if (largest == 0) return factors;
  for (const auto side : {kW, kH}) {
    std::ranges::transform(
        factors[side].values(), move[side].values(), factors[side].data(),
        [&](double entry, double change) { return std::max(0.0, entry + step / largest * change); });
  }
  return factors;
}

kernels::Problem under_frobenius(kernels::Problem problem) {
  problem.loss = Loss::kFrobenius;
  return problem;
}

/// I + D, with D's rows about `step` long.
Matrix step_along(Matrix direction, double step) {
  scale(entries_of(direction),
        step * std::sqrt(static_cast<double>(direction.rows())) / norm_of(direction.values()));
  for (Index k = 0; k < direction.rows(); ++k) direction(k, k) = 1;
  return direction;
}

/// Compares each column on its own scale. A small column barely affects the whole matrix's norm, but a
/// witness must fit it too.
bool agree_in_each_column(const Matrix& ours, const Matrix& theirs) {
  constexpr double kRoundingOnly = 3e-14;
  constexpr double kMostDifference = 1e-6;
  const double whole = norm_of(ours.values());
  std::vector<double> difference(ours.rows());
  for (Index j = 0; j < ours.columns(); ++j) {
    const double norm = norm_of(column_of(ours, j));
    std::ranges::transform(column_of(ours, j), column_of(theirs, j), difference.begin(), std::minus{});
    if (norm > kRoundingOnly * whole && !(norm_of(difference) <= kMostDifference * norm)) return false;
  }
  return true;
}

bool agree_in_each_line(const Matrix& ours, const Matrix& theirs) {
  return agree_in_each_column(ours, theirs) && agree_in_each_column(ours.transposed(), theirs.transposed());
}

/// If the smallest component is negligible, replaces it by half of the largest. WH stays the same.
Factors with_heaviest_split(Factors factors) {
  const std::vector<double> weights = weights_of(factors);
  const auto [lightest, heaviest] = std::ranges::minmax_element(weights);
  if (*lightest > kRankTolerance * *heaviest) return factors;
  for (Matrix& factor : factors) {
    const auto shared = column_of(factor, heaviest - weights.begin());
    scale(shared, std::sqrt(0.5));
    std::ranges::copy(shared, factor.column(lightest - weights.begin()));
  }
  return factors;
}

/// A bound on how far the factors would move if one side's vectors were mixed to have their sparseness
/// exactly. It is large where those vectors are nearly dependent, since mixing them then hardly changes the
/// sparseness.
double distance_to_exact_sparseness(const Factors& given, kernels::Side side,
                                    const std::vector<double>& unit_l1) {
  const Factors factors = with_unit_sums(given, side);
  const Spectrum spectrum = spectrum_of(factors[side]);
  const Index rank = std::ssize(unit_l1);
  // The mixtures of one sparseness form a sphere around the shortest, whose squared norm is 1 / sum(inv(G)).
  double inverse_sum = 0;
  for (Index j = 0; j < rank; ++j) {
    double along = 0;
    for (Index k = 0; k < rank; ++k) along += spectrum.directions(j, k);
    inverse_sum += std::pow(along / spectrum.values[j], 2);
  }
  double off_the_sphere = 0;
  std::vector<double> partner_norms;
  for (Index k = 0; k < rank; ++k) {
    const double squares = std::pow(norm_of(column_of(factors[side], k)), 2);
    const double miss = std::abs(squares - std::pow(unit_l1[k], -2)) + 8 * DBL_EPSILON * squares;
    const double radius = std::sqrt(std::max(miss, squares - 1 / inverse_sum));
    off_the_sphere = std::max(off_the_sphere, miss / radius);
    partner_norms.push_back(norm_of(column_of(factors[1 - side], k)));
  }
  const double mixing_change = off_the_sphere / spectrum.values.back();
  return 2 * mixing_change * norm_of(partner_norms) / std::ranges::min(partner_norms);
}

/// The nearest mixtures of `spanning`'s columns.
Matrix within_span(const Matrix& vectors, const Matrix& spanning) {
  if (spanning.rows() <= spanning.columns()) return vectors;
  const Matrix basis = orthonormalized(spanning);
  return matrix_product(basis, inner_products(basis, vectors));
}

/// Whether other factors of the solution's product, which have their sparseness to within rounding, would
/// still differ from the solution if they had it exactly.
bool differs_at_exact_sparseness(const Factors& solution, const Factors& other,
                                 const kernels::UnitL1& unit_l1) {
  // A product that is this near to a lower rank has other factors than its mixings.
  constexpr double kLeastConditioning = 10 * kSameProduct;
  double distance = match(solution, other).distance;
  for (const auto side : {kW, kH}) {
    if (unit_l1[side].empty()) continue;
    // A polish can reach the sparseness by leaving the solution's span, too little to show in the product.
    Factors mixture = other;
    mixture[side] = within_span(other[side], solution[side]);
    distance -= distance_to_exact_sparseness(mixture, side, unit_l1[side]);
  }
  return distance > kSameSolution || !(structure_of(other, unit_l1).conditioning > kLeastConditioning);
}

}  // namespace

WitnessSearch::WitnessSearch(const Factors& solution, const kernels::Problem& problem, double& operations)
    : solution_(balanced(solution)),
      unit_l1_(problem.unit_l1),
      product_(product_of(solution_)),
      data_(scale_data_by(product_.view(), 0, 1)),
      polisher_(data_, under_frobenius(problem)),
      operations_(operations) {}

double WitnessSearch::product_difference(const Factors& factors) const {
  return measure_fit(factors, data_, 1).error();
}

bool WitnessSearch::is_feasible_and_different(const Factors& factors) const {
  return is_feasible(factors, unit_l1_) && match(solution_, factors).distance > kSameSolution;
}

std::optional<Factors> WitnessSearch::if_exact(Factors factors) {
  if (!is_feasible_and_different(factors) || !(product_difference(factors) <= kSameProduct))
    return std::nullopt;
  if (!agree_in_each_line(product_, product_of(factors))) return std::nullopt;
  if (differs_at_exact_sparseness(solution_, factors, unit_l1_)) return factors;
  has_near_witness_ = true;
  return std::nullopt;
}

std::optional<Factors> WitnessSearch::exact_from(const Factors& start) {
  return if_exact(polisher_.polish(start, operations_).factors);
}

bool WitnessSearch::fits_each_line(const kernels::ScaledData& data) const {
  Matrix x(data.x.dense(), data.exponent);
  if (data.missing_entries)
    data.missing_entries->for_each(
        [&](Index row, Index column, double) { x(row, column) = product_(row, column); });
  return agree_in_each_line(x, product_);
}

double WitnessSearch::draw() { return static_cast<double>(random_()) / std::minstd_rand::max() - 0.5; }

std::optional<Factors> WitnessSearch::from_rival(const Factors& rival) {
  // Products closer than this may be the same product, not yet fully converged.
  constexpr double kOtherProduct = 1e-6;
  if (!is_feasible_and_different(rival)) return std::nullopt;
  const double difference = product_difference(rival);
  if (difference > kOtherProduct) return rival;
  return difference <= kSameProduct ? if_exact(rival) : exact_from(rival);
}

std::optional<Factors> WitnessSearch::by_mixing(const Matrix& a) {
  constexpr double kUsualSteps = 50;
  const auto rank = static_cast<double>(a.rows());
  const double cost =
      kUsualSteps * (std::pow(rank, 6) +
                     10 * rank * rank * static_cast<double>(product_.rows() + product_.columns()) + 1e5);
  if (a.rows() > kMostMixedRank || operations_ < cost) return std::nullopt;
  operations_ -= cost;
  const std::optional<Factors> start = mixed(solution_, a);
  return start ? if_exact(mixed_until_feasible(*start, unit_l1_)) : std::nullopt;
}

std::optional<Factors> WitnessSearch::near(const Factors& other) {
  const std::optional<Matrix> a = nearest_mixing(solution_, other);
  return a ? by_mixing(*a) : std::nullopt;
}

std::optional<Factors> WitnessSearch::along(const Matrix& direction) {
  for (const double step : kSteps) {
    if (auto found = by_mixing(step_along(direction, step))) return found;
  }
  return at_random();
}

std::optional<Factors> WitnessSearch::at_random() {
  constexpr int kTries = 9;
  Matrix direction(solution_[kW].columns(), solution_[kW].columns());
  for (int i = 0; i < kTries && direction.rows() <= kMostMixedRank; ++i) {
    std::generate_n(direction.data(), direction.values().size(), [&] { return draw(); });
    if (auto found = by_mixing(step_along(direction, kSteps.at(i % kSteps.size())))) return found;
  }
  return std::nullopt;
}

std::optional<Factors> WitnessSearch::in_null_space() {
  const Factors split = with_heaviest_split(solution_);
  if (match(solution_, split).distance > kSameSolution) {
    if (auto found = exact_from(split)) return found;
  }
  // If W v = 0, then H + v z' has the same product for any z; and likewise with the sides exchanged.
  for (const double step : kSteps) {
    for (const auto side : {kW, kH}) {
      const Spectrum spectrum = spectrum_of(solution_[side]);
      if (spectrum.values.back() > std::sqrt(kRankTolerance) * spectrum.values[0]) continue;
      const Index rank = std::ssize(spectrum.values);
      Factors move{Matrix(product_.rows(), rank), Matrix(product_.columns(), rank)};
      Matrix& other = move[1 - side];
      for (Index row = 0; row < other.rows(); ++row) {
        const double z = draw();
        for (Index k = 0; k < rank; ++k) other(row, k) = z * spectrum.directions(rank - 1, k);
      }
      if (auto found = exact_from(stepped(solution_, move, step))) return found;
    }
  }
  return std::nullopt;
}

}  // namespace snmf
