// The witnessed bands are made again from their mixings. The others can only be refuted, by what they leave
// out.
#include <numeric>

#include "host/ambiguity/movement.hpp"
#include "host/core/sparseness.hpp"
#include "host/jobs/verify/checks.hpp"
#include "host/uniqueness/mixing.hpp"
#include "snmf/project.hpp"

namespace snmf {
namespace {

/// A share of a vector's largest entry.
constexpr double kBandRounding = 1e-6;

/// With H's rows at sum 1, and W's largest entry near 1, so that mixing them is safe in any units.
class BandScale {
 public:
  explicit BandScale(const Factors& factors) {
    long double largest = 0;
    for (Index k = 0; k < factors[kH].columns(); ++k) {
      sums_.push_back(std::accumulate(factors[kH].column(k), factors[kH].column(k + 1), 0.0L));
      largest = std::max(largest, sums_.back() * std::ranges::max(column_of(factors[kW], k)));
    }
    unit_ = largest;
  }

  [[nodiscard]] Factors of(Factors factors) const {
    for (Index k = 0; k < std::ssize(sums_); ++k) {
      for (double& entry : column_of(factors[kW], k)) entry = static_cast<double>(entry * sums_[k] / unit_);
      for (double& entry : column_of(factors[kH], k)) entry = static_cast<double>(entry / sums_[k]);
    }
    return factors;
  }

 private:
  std::vector<long double> sums_;
  long double unit_;
};

/// Whether no entry of `low` is above that of `high`, beyond rounding. `sizes` sets each vector's scale.
bool is_below(const Factors& low, const Factors& high, const Factors& sizes) {
  for (const auto side : {kW, kH}) {
    for (Index k = 0; k < sizes[side].columns(); ++k) {
      const double rounding = kBandRounding * std::ranges::max(column_of(sizes[side], k));
      if (!std::ranges::equal(column_of(low[side], k), column_of(high[side], k),
                              [&](double a, double b) { return a <= b + rounding; }))
        return false;
    }
  }
  return true;
}

bool covers(const Envelope& outer, const Envelope& inner) {
  return is_below(outer.low, inner.low, inner.high) && is_below(inner.high, outer.high, inner.high);
}

Envelope saved_band(const Audit& audit, const std::string& prefix) {
  const auto end = [&](const char* suffix) {
    const Factors sides = audit.claims.sides(prefix, suffix);
    require_claim(
        sides[kW].shape() == audit.factors[kW].shape() && sides[kH].shape() == audit.factors[kH].shape(),
        "{}W{}.npy or its H does not have the factors' shape", prefix, suffix);
    return BandScale(audit.factors).of(sides);
  };
  Envelope band(end("_low"));
  band.high = end("_high");
  return band;
}

/// Entries may fall to minus `slack` times their vector's mean.
bool is_solution(const Audit& audit, const Factors& solution, const Factors& other, double slack) {
  for (const auto side : {kW, kH}) {
    for (Index k = 0; k < audit.rank(); ++k) {
      const std::span<const double> vector = column_of(other[side], k);
      const double sum = std::reduce(vector.begin(), vector.end());
      const auto [least, most] = std::ranges::minmax(vector);
      if (!(least + slack * sum / static_cast<double>(vector.size()) >= -kBandRounding * most)) return false;
      const double change = sum / norm_of(vector) / unit_l1_of(column_of(solution[side], k)) - 1;
      if (audit.held.at(side) && !(std::abs(change) <= kBandRounding)) return false;
      if (side == kH && !(std::abs(sum - 1) <= kBandRounding)) return false;
    }
  }
  return true;
}

/// Of the solution, and of those that mixings.npy gives.
Envelope band_of_mixings(const Audit& audit, const Factors& solution, double slack) {
  Envelope band(solution);
  if (!audit.claims.has("mixings.npy")) return band;
  const Index rank = audit.rank();
  const Matrix mixings = audit.claims.array("mixings.npy").transposed();
  require_claim(mixings.rows() == rank * rank, "mixings.npy does not hold matrices of the factors' rank");
  std::vector<Index> components(rank);
  std::iota(components.begin(), components.end(), 0);
  for (Index row = 0; row < mixings.columns(); ++row) {
    const std::optional<Factors> other =
        mixed(solution, Matrix(MatrixView::row_major(mixings.column(row), {rank, rank})));
    require_claim(other && is_solution(audit, solution, *other, slack),
                  "row {} of mixings.npy gives no solution", row);
    if (other) band.add(*other, components);
  }
  return band;
}

}  // namespace

void audit_bands(Audit& audit) {
  Claims& claims = audit.claims;
  if (!claims.has("W_low.npy")) return;
  const double slack = claims.config().value("slack", 0.0);
  claims.confirm("band_facts.slack", slack);
  claims.confirm("band_facts.proved", claims.has("proved_W_low.npy"));
  const Factors solution = BandScale(audit.factors).of(audit.factors);
  const Envelope reached = band_of_mixings(audit, solution, slack);
  const Envelope witnessed = saved_band(audit, "");
  require_claim(covers(witnessed, reached), "W_low.npy and its kin leave out a solution that the folder has");
  if (covers(reached, witnessed)) {
    for (const char* file : {"W_low.npy", "W_high.npy", "H_low.npy", "H_high.npy", "mixings.npy"})
      claims.vouch_for(file);
  } else {
    require_claim(!claims.has("mixings.npy"), "W_low.npy and its kin are wider than mixings.npy shows");
  }
  require_claim(!claims.has("proved_W_low.npy") || covers(saved_band(audit, "proved_"), witnessed),
                "the proved bands leave out a solution that the folder has");
  require_claim(!claims.has("noise_W_low.npy") || covers(saved_band(audit, "noise_"), Envelope(solution)),
                "the bands within the noise leave out the solution");
}

}  // namespace snmf
