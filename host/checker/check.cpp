// At full rank, every factorization of the product mixes one side's vectors by a matrix Q, and the other's by
// its inverse. Each theorem bounds the tangent between Q's rows and the axes, and the radii follow from that.
#include <cfloat>
#include <climits>
#include <numeric>

#include "host/checker/geometry.hpp"

namespace snmf::checker {
namespace {

/// A proof also covers vectors whose squared norm, at sum 1, is this share beyond those of the given ones.
constexpr double kSparsenessSlack = 1e-12;

/// The factors with one side's vectors at given sums, and the other side's scaled to keep the product's
/// shape.
class Scaled {
 public:
  Scaled(const Sides& factors, int side, const std::vector<double>& sums, double caution)
      : own_(factors.at(side)),
        partner_(factors.at(1 - side)),
        rank_(own_.columns()),
        error_(caution * DBL_EPSILON * static_cast<double>(own_.rows() + rank_ + 8)) {
    require(std::ssize(sums) == rank_, "it needs a sum for each component");
    // Powers of two come out first, so that nothing overflows.
    std::vector<int> exponents(rank_);
    for (Index k = 0; k < rank_; ++k)
      exponents[k] = take_out_exponent(own_, k) + take_out_exponent(partner_, k);
    const int largest = std::ranges::max(exponents);
    for (Index k = 0; k < rank_; ++k) {
      require(sums[k] > 1e-20 && sums[k] < 1e20, "a sum is out of range");
      const double factor = sums[k] / std::accumulate(own_.column(k), own_.column(k + 1), 0.0);
      for (double& entry : std::span(own_.column(k), own_.column(k + 1))) entry *= factor;
      for (double& entry : std::span(partner_.column(k), partner_.column(k + 1)))
        entry = std::ldexp(entry / factor, exponents[k] - largest);
    }
    require(least_singular_value(own_, error_) > 0 && least_singular_value(partner_, error_) > 0,
            "a factor does not have full rank");
  }

  [[nodiscard]] Geometry own(Geometry::Metric metric) const { return {own_, error_, metric}; }
  [[nodiscard]] Geometry partner() const { return {partner_, error_, Geometry::kOfCoefficients}; }
  /// Each line of the partner is a convex mixture of Q's rows.
  [[nodiscard]] std::vector<double> point(int line) const { return unit_line(partner_, line); }
  [[nodiscard]] Interval of_point(double value) const { return within(value, 4 * error_); }

  /// Given that each of Q's rows is within `tangent` of some axis, requires that no axis is left without one.
  void require_every_axis(double tangent) const {
    const double most = (tangent / (1 - root(static_cast<double>(rank_)) * tangent)).high;
    std::vector<bool> is_reached(rank_);
    for (Index line = 0; line < partner_.rows(); ++line) {
      double sum = 1e-200;
      for (Index k = 0; k < rank_; ++k) sum += partner_(line, k);
      for (Index k = 0; k < rank_; ++k) is_reached[k] = is_reached[k] || partner_(line, k) / sum > 2 * most;
    }
    require(std::ranges::count(is_reached, false) == 0, "a component is too faint to be pinned down");
  }

  /// Adds what follows if Q has a row within each of these tangents of its axis. A partner's vector is fixed
  /// by all the other rows.
  void add_radii(const std::vector<double>& tangents, int side, Radii& radii) const {
    const Interval own_size = norm_of(own_.values(), error_);
    const Interval partner_size = norm_of(partner_.values(), error_);
    const auto radius = [&](const Matrix& vectors, Interval size, Index k, Interval tangent) {
      const Interval sine = tangent * size / norm_of({vectors.column(k), vectors.column(k + 1)}, error_);
      return (sine * (1 + sine)).high;
    };
    double whole = 0;
    for (Index k = 0; k < rank_; ++k) {
      double others = 0;
      for (Index j = 0; j < rank_; ++j) others = j == k ? others : std::max(others, tangents[j]);
      const Interval sine = root(static_cast<double>(rank_)) * std::min(others, 1.0);
      const double own = tangents[k] < 1 ? radius(own_, own_size, k, tangents[k]) : HUGE_VAL;
      const double partner =
          sine.high < 0.5 ? radius(partner_, partner_size, k, sine / (1 - sine)) : HUGE_VAL;
      radii.vectors.at(side)[k] = std::min(radii.vectors.at(side)[k], own);
      radii.vectors.at(1 - side)[k] = std::min(radii.vectors.at(1 - side)[k], partner);
      whole = std::max({whole, own, partner});
    }
    radii.whole = std::min(radii.whole, whole);
  }

 private:
  static int take_out_exponent(Matrix& vectors, Index k) {
    const std::span vector(vectors.column(k), vectors.column(k + 1));
    require(std::ranges::all_of(vector, [](double entry) { return entry >= 0 && std::isfinite(entry); }),
            "an entry of the factors is negative or not finite");
    require(std::ranges::max(vector) > 0, "a factor does not have full rank");
    const int exponent = std::ilogb(std::ranges::max(vector));
    for (double& entry : vector) entry = std::ldexp(entry, -exponent);
    return exponent;
  }

  Matrix own_;
  Matrix partner_;
  Index rank_;
  double error_;
};

/// The squared norms that a second solution's vectors may have, at sum 1.
Interval allowed_squared_norms(const Geometry& geometry, bool is_held) {
  require(is_held, "it needs a sparseness that the model does not hold");
  return geometry.squared_norms() * (1 + Interval(-kSparsenessSlack, kSparsenessSlack));
}

double tangent_at_rank_two(const Geometry& geometry, Interval allowed) {
  return tangent_within(4 * (Interval(allowed.high) - allowed.low) / geometry.least_squared_gap());
}

/// A nearly pure line of the partner is a convex mixture of Q's rows that is nearly as long as any of them.
double tangent_by_pure_partner(const Scaled& scaled, const Geometry& geometry, Interval allowed,
                               const std::vector<int>& pure) {
  double least_weight = 1;
  for (std::size_t k = 0; k < pure.size(); ++k)
    least_weight = std::min(least_weight, scaled.of_point(scaled.point(pure[k])[k]).low);
  const Interval weight = std::max(0.0, least_weight);
  const Interval impurity = 2 * (1 - weight);
  const Interval deficit = allowed.high - weight * weight * allowed.low;
  const Interval length = root(allowed.high);
  const Interval gap =
      root(std::max(0.0, geometry.least_squared_gap())) - 2 * impurity * length - 2 * root(deficit);
  const Interval spread = 4 * deficit / gap / gap;
  require((2 * spread * length).high < gap.low, "its pure lines do not tell the components apart");
  return tangent_within((impurity + spread) / (1 - spread));
}

/// By Hadamard's inequality on Q and on its inverse, no row of Q can be short.
double tangent_if_scattered(const Scaled& scaled, const Certificate& certificate, Index rank) {
  const Geometry own = scaled.own(Geometry::kOfCoefficients);
  const Interval both = Interval(std::max(1.0, own.largest_squared_norm(certificate.own))) *
                        std::max(1.0, scaled.partner().largest_squared_norm(certificate.partner));
  Interval low = 1;
  for (Index k = 0; k < rank; ++k) low = low / both;
  return own.tangent_to_an_axis(certificate.own, low.low);
}

double tangent_of_every_row(const Scaled& scaled, const Certificate& certificate, Held held, Index rank) {
  if (certificate.theorem == Theorem::kRankOne) return require(rank == 1, "the rank is not 1"), 0;
  require(rank > 1, "the rank is 1");
  if (certificate.theorem == Theorem::kScattered) return tangent_if_scattered(scaled, certificate, rank);
  const Geometry geometry = scaled.own(Geometry::kOfVectors);
  const Interval allowed = allowed_squared_norms(geometry, held.at(certificate.side));
  if (certificate.theorem == Theorem::kSphere)
    return geometry.tangent_to_an_axis(certificate.own, allowed.low);
  if (certificate.theorem == Theorem::kRankTwo)
    return require(rank == 2, "the rank is not 2"), tangent_at_rank_two(geometry, allowed);
  require(std::ssize(certificate.partner.pure) == rank, "it needs one pure line for each component");
  return tangent_by_pure_partner(scaled, geometry, allowed, certificate.partner.pure);
}

double tangent_of_one_row(const Scaled& scaled, const Geometry& geometry, const VectorProof& proof,
                          Held held) {
  const std::vector<double> point = scaled.point(proof.line);
  if (proof.cut.empty()) return geometry.tangent_at_anchor(proof, point);
  require(proof.cut.size() == point.size(), "a cut needs an entry for each component");
  Interval height = 0;
  for (std::size_t k = 0; k < point.size(); ++k)
    height = height + proof.cut[k] * (scaled.of_point(point[k]) + Interval(-1e-100, 1e-100));
  require(height.low > 0, "a cut does not have its line on the positive side");
  return geometry.tangent_beyond_cut(proof, allowed_squared_norms(geometry, held.at(proof.side)).low);
}

}  // namespace

Radii check(const Sides& factors, const Certificate& certificate, Held held, double caution) {
  const Index rank = factors[0].columns();
  require(rank > 0 && rank == factors[1].columns() &&
              std::min(factors[0].rows(), factors[1].rows()) >= rank &&
              std::max(factors[0].rows(), factors[1].rows()) < INT_MAX,
          "the factors' shapes do not fit");
  const std::vector<double> ones(rank, 1);
  const std::vector<double> unproved(rank, HUGE_VAL);
  Radii radii{HUGE_VAL, {unproved, unproved}};
  if (certificate.theorem != Theorem::kVectors) {
    const Scaled scaled(factors, certificate.side,
                        certificate.theorem == Theorem::kScattered ? certificate.sums : ones, caution);
    const double tangent = tangent_of_every_row(scaled, certificate, held, rank);
    scaled.require_every_axis(tangent);
    scaled.add_radii(std::vector(rank, tangent), certificate.side, radii);
    return radii;
  }
  for (const int side : {0, 1}) {
    if (std::ranges::count(certificate.vectors, side, &VectorProof::side) == 0) continue;
    const Scaled scaled(factors, side, ones, caution);
    const Geometry geometry = scaled.own(Geometry::kOfVectors);
    std::vector<double> tangents = unproved;
    for (const VectorProof& proof : certificate.vectors) {
      require(proof.component >= 0 && proof.component < rank, "it names a component that the factors lack");
      if (proof.side == side) tangents[proof.component] = tangent_of_one_row(scaled, geometry, proof, held);
    }
    scaled.add_radii(tangents, side, radii);
  }
  return radii;
}

}  // namespace snmf::checker
