#include "host/uniqueness/proof_search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "host/core/sparseness.hpp"
#include "host/uniqueness/mixing.hpp"
#include "host/uniqueness/pairs.hpp"
#include "host/uniqueness/scattering.hpp"

namespace snmf {
namespace {

using checker::Certificate;
using checker::Theorem;
using checker::VectorProof;

constexpr double kFanOperations = 2e10;
constexpr double kPairOperations = 6e10;
/// Above this rank the pairs come first, because a fan has tens of thousands of bases.
constexpr Index kMostRankWithFanFirst = 6;
constexpr Index kMostOutsideCorners = 20'000;

const char* vectors_of(int side) { return side == kH ? "H's rows" : "W's columns"; }

/// The walls in order of a component's share in them, largest first.
std::vector<Index> by_share_of(const Walls& walls, Index k, Index most) {
  std::vector<Index> order(walls.count());
  std::iota(order.begin(), order.end(), 0);
  const auto end = order.begin() + std::min(most, walls.count());
  std::ranges::partial_sort(order, end, {},
                            [&](Index wall) { return std::pair(-walls.normals(k, wall), wall); });
  return {order.begin(), end};
}

std::vector<int> purest_lines(const Walls& walls) {
  std::vector<int> lines(walls.rank());
  for (Index k = 0; k < walls.rank(); ++k) lines[k] = walls.lines[by_share_of(walls, k, 1).front()];
  return lines;
}

/// A pure line of the other side, and the rank - 1 of vector k's zeros that hold it most firmly.
std::optional<VectorProof> anchor_of(kernels::Side side, const Walls& walls, const Walls& points, Index k) {
  const Index purest = by_share_of(points, k, 1).front();
  if (points.normals(k, purest) < 1 - kZeroEntry) return std::nullopt;
  VectorProof proof{side, static_cast<int>(k), points.lines[purest]};
  std::vector<std::pair<Point, int>> zeros;
  for (Index wall = 0; wall < walls.count(); ++wall) {
    if (walls.normals(k, wall) <= kZeroEntry)
      zeros.emplace_back(Point(walls.normal(wall).begin(), walls.normal(wall).end()), walls.lines[wall]);
  }
  while (std::ssize(proof.fan) < walls.rank() - 1 && !zeros.empty()) {
    auto [pivot, line] =
        *std::ranges::max_element(zeros, {}, [](const auto& zero) { return dot(zero.first, zero.first); });
    if (norm_of(pivot) < kRankTolerance) break;
    scale(pivot, 1 / norm_of(pivot));
    for (auto& [rest, ignored] : zeros) {
      const double overlap = dot(rest, pivot);
      std::ranges::transform(rest, pivot, rest.begin(),
                             [&](double own, double other) { return own - overlap * other; });
    }
    proof.fan.push_back(line);
  }
  std::ranges::sort(proof.fan);
  return std::ssize(proof.fan) == walls.rank() - 1 ? std::optional(proof) : std::nullopt;
}

}  // namespace

ProofSearch::ProofSearch(const Factors& solution, const kernels::UnitL1& unit_l1, const Structure& structure)
    : solution_(solution),
      structure_(structure),
      rank_(solution[kW].columns()),
      held_{!unit_l1[kW].empty(), !unit_l1[kH].empty()},
      fan_operations_(kFanOperations),
      pair_operations_(kPairOperations) {}

ProofSearch::Mixtures ProofSearch::mixtures_of(kernels::Side side) const {
  Factors factors = with_unit_sums(solution_, side);
  Walls walls(factors[side], structure_.telling_lines[side]);
  Walls points(factors[1 - side], structure_.telling_lines[1 - side]);
  Matrix sphere = sphere_through(factors[side]);
  return {side, std::move(factors), std::move(walls), std::move(points), std::move(sphere)};
}

std::vector<ProofSearch::Mixtures>& ProofSearch::spheres() {
  if (spheres_) return *spheres_;
  spheres_.emplace();
  for (const auto side : {kH, kW}) {
    if (structure_.has_one_sparseness[side] && rank_ > 2) spheres_->push_back(mixtures_of(side));
  }
  return *spheres_;
}

std::optional<Proof> ProofSearch::checked(Certificate certificate, std::string reason) const {
  // The saved factors are scaled in another way, and so are rounded in another way.
  constexpr double kCaution = 2;
  try {
    checker::Radii radii = checker::check(solution_, certificate, held_, kCaution);
    if (certificate.theorem == Theorem::kVectors || radii.whole < kMostProvedRadius)
      return Proof{std::move(certificate), std::move(radii), std::move(reason)};
  } catch (const checker::Refusal&) {
    return std::nullopt;
  }
  return std::nullopt;
}

void ProofSearch::skip(const std::string& what) {
  if (std::ranges::count(skipped_, what) == 0) skipped_.push_back(what);
}

std::optional<Proof> ProofSearch::by_structure() const {
  if (rank_ == 1) return checked({Theorem::kRankOne, kH}, "the rank is 1");
  std::optional<Proof> proof;
  for (const auto side : {kH, kW}) {
    if (proof || rank_ != 2 || !structure_.has_one_sparseness[side]) continue;
    proof = checked(
        {Theorem::kRankTwo, side},
        fmt::format("theorem 3.3 (iii) of Theis et al.: the rank is 2, and {} are held at one sparseness",
                    vectors_of(side)));
  }
  if (!proof && structure_.is_separable[kW] && structure_.is_separable[kH]) {
    const Mixtures mixtures = mixtures_of(kH);
    proof = checked({Theorem::kScattered,
                     kH,
                     {purest_lines(mixtures.walls)},
                     {purest_lines(mixtures.points)},
                     even_sums(mixtures.factors)},
                    "W and H are both separable");
  }
  for (const auto side : {kH, kW}) {
    for (const auto separable : {kW, kH}) {
      if (proof || !structure_.has_one_sparseness[side] || !structure_.is_separable[separable]) continue;
      const Mixtures mixtures = mixtures_of(side);
      proof = checked(
          separable == side ? Certificate{Theorem::kSphere, side, {purest_lines(mixtures.walls)}}
                            : Certificate{Theorem::kPurePartner, side, {}, {purest_lines(mixtures.points)}},
          fmt::format(
              "theorem 3.3 (i, ii) of Theis et al.: {} is separable, and {} are held at one sparseness",
              separable == kW ? "W" : "H", vectors_of(side)));
    }
  }
  return proof;
}

std::optional<Proof> ProofSearch::by_geometry() {
  std::optional<Proof> proof;
  for (Mixtures& mixtures : spheres()) {
    if (!proof && rank_ > kMostRankWithFanFirst) proof = by_pairs(mixtures);
    if (!proof) proof = by_fan(mixtures);
    if (!proof) proof = by_rows(mixtures);
    if (!proof && rank_ <= kMostRankWithFanFirst && fan_of(mixtures).outcome != Fan::kPokes)
      proof = by_pairs(mixtures);
  }
  if (!proof) proof = by_scattered_cones();
  if (proof || rank_ > kMostRankOfSingleVectors ||
      !(structure_.is_separable[kW] || structure_.is_separable[kH]))
    return proof;
  proof = of_single_vectors();
  if (!proof || !(proof->radii.whole < kMostProvedRadius)) return std::nullopt;
  proof->reason = "one factor is separable, and each vector of the other is held by its zeros";
  return proof;
}

Fan ProofSearch::fan_for(const FanRequest& request) {
  Fan fan = find_fan(request, fan_operations_);
  if (fan.outcome == Fan::kPastTheLimit) skip("the fan certificate: it needs too many bases");
  return fan;
}

const Fan& ProofSearch::fan_of(Mixtures& mixtures) {
  if (!mixtures.fan)
    mixtures.fan =
        fan_for({.walls = mixtures.walls, .sphere = mixtures.sphere, .most_outside = kMostOutsideCorners});
  return *mixtures.fan;
}

std::optional<Proof> ProofSearch::by_fan(Mixtures& mixtures) {
  const Fan& fan = fan_of(mixtures);
  if (fan.outcome != Fan::kInside) return std::nullopt;
  return checked({Theorem::kSphere, mixtures.side, {.fan = fan.bases}},
                 fmt::format("a fan certificate shows that no other non-negative mixture of {} is as sparse",
                             vectors_of(mixtures.side)));
}

// Every mixture on the sphere, but for axis k, lies in the hull of the other axes, the corners outside and
// the crossings. A point of the other side beyond that hull gives the cut.
std::vector<std::optional<VectorProof>>& ProofSearch::cuts_of(Mixtures& mixtures) {
  constexpr Index kPointsTried = 32;
  constexpr double kLeastDistance = 1e-6;
  if (mixtures.cuts) return *mixtures.cuts;
  auto& cuts = mixtures.cuts.emplace(rank_);
  const Fan& fan = fan_of(mixtures);
  if (fan.outcome != Fan::kPokes || std::ssize(fan.outside) == kMostOutsideCorners) return cuts;
  for (Index k = 0; k < rank_; ++k) {
    Polyhedron beyond(rank_);
    const auto exclude = [&](Point point) { scale(point, -1), beyond.add(point); };
    for (const auto* points : {&fan.outside, &fan.crossings}) std::ranges::for_each(*points, exclude);
    for (Index j = 0; j < rank_; ++j) {
      if (j != k) exclude(axis_point(rank_, j));
    }
    double furthest = kLeastDistance;
    for (const Index place : by_share_of(mixtures.points, k, kPointsTried)) {
      const std::span<const double> point = mixtures.points.normal(place);
      Point cut = beyond.nearest_to({point.begin(), point.end()}, fan_operations_).value_or(Point(rank_));
      if (!(norm_of(cut) > furthest)) continue;
      furthest = norm_of(cut);
      const double halfway = dot(cut, point) / 2;
      for (double& entry : cut) entry = (entry - halfway) / furthest;
      cuts[k] = VectorProof{mixtures.side, static_cast<int>(k), mixtures.points.lines[place], std::move(cut)};
    }
  }
  return cuts;
}

bool ProofSearch::add_fan(const Mixtures& mixtures, VectorProof& proof) {
  if (proof.fan.empty()) {
    proof.fan = fan_for({mixtures.walls,
                         mixtures.sphere,
                         {proof.cut},
                         static_cast<int>(solution_[mixtures.side].rows()),
                         proof.component})
                    .bases;
  }
  return !proof.fan.empty();
}

std::optional<Proof> ProofSearch::by_rows(Mixtures& mixtures) {
  auto& cuts = cuts_of(mixtures);
  if (!std::ranges::all_of(cuts, [](const auto& cut) { return cut.has_value(); })) return std::nullopt;
  Certificate certificate{Theorem::kVectors};
  for (std::optional<VectorProof>& cut : cuts) {
    if (!cut || !add_fan(mixtures, *cut)) return std::nullopt;
    certificate.vectors.push_back(*cut);
  }
  auto proof = checked(std::move(certificate),
                       fmt::format("a certificate for each of {} shows that every solution has it",
                                   vectors_of(mixtures.side)));
  return proof && proof->radii.whole < kMostProvedRadius ? proof : std::nullopt;
}

std::optional<Proof> ProofSearch::by_pairs(const Mixtures& mixtures) {
  std::optional<Proof> proof;
  const auto accept = [&](std::vector<checker::WeightedPair> pairs) {
    proof =
        checked({Theorem::kSphere, mixtures.side, {.pairs = std::move(pairs)}},
                fmt::format("a pair certificate shows that no other non-negative mixture of {} is as sparse",
                            vectors_of(mixtures.side)));
    return proof.has_value();
  };
  if (find_pairs(mixtures.walls, mixtures.sphere, pair_operations_, accept) == PairsOutcome::kPastTheLimit)
    skip("the pair certificate: its linear program is past the limit");
  return proof;
}

std::optional<Proof> ProofSearch::by_scattered_cones() {
  // Each axis must be a corner of both cones.
  for (const Zeros& zeros : structure_.zeros) {
    if (rank_ < 3 || std::ranges::any_of(zeros, [&](const auto& own) { return std::ssize(own) < rank_ - 1; }))
      return std::nullopt;
  }
  const Scattering found =
      find_scattering(with_unit_sums(solution_, kH), structure_, fan_operations_, pair_operations_);
  if (found.is_past_the_limit) skip("the certificate of scattered cones: it is past the limit");
  if (!found.certificate) return std::nullopt;
  return checked(*found.certificate, "a certificate shows that W and H are both sufficiently scattered");
}

std::optional<Proof> ProofSearch::of_single_vectors() {
  Certificate certificate{Theorem::kVectors};
  const auto offer = [&](const VectorProof& proof) {
    const auto alone = checked({.theorem = Theorem::kVectors, .vectors = {proof}}, "");
    const bool holds = alone && alone->radii.vectors.at(proof.side)[proof.component] < kMostProvedRadius;
    if (holds) certificate.vectors.push_back(proof);
    return holds;
  };
  for (const auto side : {kW, kH}) {
    const auto sphere = std::ranges::find(spheres(), side, &Mixtures::side);
    const Mixtures mixtures = mixtures_of(side);
    for (Index k = 0; k < rank_ && rank_ > 1; ++k) {
      const std::optional<VectorProof> anchor = anchor_of(side, mixtures.walls, mixtures.points, k);
      if ((anchor && offer(*anchor)) || sphere == spheres().end()) continue;
      if (std::optional<VectorProof>& cut = cuts_of(*sphere)[k]; cut && add_fan(*sphere, *cut)) offer(*cut);
    }
  }
  return certificate.vectors.empty() ? std::nullopt : checked(std::move(certificate), "");
}

std::vector<std::vector<Factors>> ProofSearch::swaps() {
  std::vector<std::vector<Factors>> found;
  for (Mixtures& mixtures : spheres()) {
    for (Index k = 0; k < rank_ && fan_of(mixtures).outcome == Fan::kPokes; ++k) {
      if (!cuts_of(mixtures)[k]) found.push_back(swaps_of(mixtures, k));
    }
  }
  return found;
}

// Vector k alone can become q if q is on the sphere, and q_j <= ratio_j q_k keeps the other side
// non-negative.
std::vector<Factors> ProofSearch::swaps_of(const Mixtures& mixtures, Index k) {
  constexpr Index kCornersTried = 8;
  const Matrix& partner = mixtures.factors[1 - mixtures.side];
  FanRequest request{.walls = mixtures.walls, .sphere = mixtures.sphere, .most_outside = kCornersTried};
  for (Index j = 0; j < rank_; ++j) {
    double ratio = HUGE_VAL;
    for (Index i = 0; i < partner.rows(); ++i)
      ratio = partner(i, k) > 0 ? std::min(ratio, partner(i, j) / partner(i, k)) : ratio;
    if (j == k) continue;
    Point& cut = request.cuts.emplace_back(rank_);
    cut[k] = ratio / (1 + ratio), cut[j] = -1 / (1 + ratio);
  }
  const Fan fan = fan_for(request);
  std::vector<Factors> found;
  for (const Point& corner : fan.outside) {
    // The polytope is convex, so any of its points inside the sphere leads to a crossing.
    Point mixture = first_crossing(mixtures.sphere, corner, fan.inner_point);
    if (inner(mixtures.sphere, mixture, mixture) > 1 + kZeroEntry) continue;
    Matrix mixing = identity(rank_);
    for (Index j = 0; j < rank_; ++j) mixing(k, j) = mixture[j];
    std::optional<Factors> swapped = mixed({partner, mixtures.factors[mixtures.side]}, mixing);
    if (swapped && mixtures.side == kW) std::swap((*swapped)[kW], (*swapped)[kH]);
    if (swapped) found.push_back(std::move(*swapped));
  }
  return found;
}

}  // namespace snmf
