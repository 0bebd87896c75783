#include "host/ambiguity/components.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <numeric>

#include "host/ambiguity/answers.hpp"
#include "host/ambiguity/noise.hpp"
#include "host/ambiguity/proved_bands.hpp"
#include "host/core/blas.hpp"
#include "host/core/parallel.hpp"
#include "host/core/sparseness.hpp"
#include "host/core/trace.hpp"
#include "host/uniqueness/conclusion.hpp"
#include "host/uniqueness/sparseness_test.hpp"

namespace snmf {
namespace {

constexpr double kAngleOperations = 5e8;
constexpr double kBandOperations = 6e9;
/// The most components that are explored all together, for the angles alone and for bands.
constexpr Index kMostTurnedTogether = 6;
constexpr Index kMostStretchedTogether = 8;
/// Below this error, the residual is rounding and no noise.
constexpr double kLeastNoise = 1e-6;

/// Where the data rejects the sparseness, the residual is more than noise.
bool has_noise(const Judgement& judgement) {
  return judgement.error > kLeastNoise && !judgement.verdict.rejects_sparseness();
}

/// A fit that is not polished may yet lose a little freedom, unless a witness has shown it.
bool is_exact_fit(const Judgement& judgement) {
  return judgement.error <= kLeastNoise && (judgement.verdict.is_polished || judgement.verdict.witness);
}

std::vector<Index> all_of_rank(Index rank) {
  std::vector<Index> components(rank);
  std::iota(components.begin(), components.end(), 0);
  return components;
}

/// With each vector scaled as the solution's is in `saved`, and no entry below what `slack` allows.
Ranges ranges_of(Envelope envelope, const Factors& solution, const std::array<MatrixView, 2>& saved,
                 double slack) {
  for (const auto side : {kW, kH}) {
    for (Index k = 0; k < solution[side].columns(); ++k) {
      const std::span<const double> own = column_of(solution[side], k);
      const Index peak = std::ranges::max_element(own) - own.begin();
      for (Index i = 0; i < solution[side].rows(); ++i) {
        const auto scaled = [&](double entry) { return entry / own[peak] * saved[side](peak, k); };
        double& low = envelope.low[side](i, k);
        double& high = envelope.high[side](i, k);
        low = std::min(saved[side](i, k), scaled(slack > 0 ? low : std::max(0.0, low)));
        high = std::max(saved[side](i, k), scaled(high));
      }
    }
  }
  return {std::move(envelope.low[kW]), std::move(envelope.high[kW]), envelope.low[kH].transposed(),
          envelope.high[kH].transposed()};
}

}  // namespace

ComponentAnalysis::ComponentAnalysis(const kernels::ScaledData& data, const kernels::Problem& problem,
                                     double rival_cosine, BandOptions bands, double spare_bytes)
    : data_(data),
      problem_(problem),
      rival_cosine_(rival_cosine),
      band_options_(bands),
      threads_(threads_with_own_factors(problem, spare_bytes)) {}

void ComponentAnalysis::begin(const Factors& solution) {
  if (solution_[kW].columns() > 0) return;
  has_dead_component_ = std::ranges::min(weights_of(solution)) == 0;
  solution_ = has_dead_component_ ? solution : with_unit_sums(solution, kH);
  unit_solution_ = kernels::with_unit_vectors(solution);
  widest_ = {Point(problem_.rank), Point(problem_.rank)};
}

void ComponentAnalysis::add_rival(const Factors& solution, const Factors& rival, bool is_tie,
                                  Index restarts) {
  constexpr std::size_t kMostStarts = 8;
  begin(solution);
  if (restarts > 0) rivals_.push_back({angles_to(unit_solution_, rival), restarts});
  add_within_noise(rival);
  if (is_tie && starts_.size() < kMostStarts && std::ranges::min(weights_of(rival)) > 0)
    starts_.push_back(in_matching_order(rival, match(solution_, rival)));
}

void ComponentAnalysis::add_sampled(const Factors& solution, const Factors& other, Index restarts) {
  begin(solution);
  sampled_.push_back({angles_to(unit_solution_, other), restarts});
}

void ComponentAnalysis::add_within_noise(const Factors& fit) {
  has_other_fits_ = true;
  widen(widest_, angles_to(unit_solution_, fit));
  if (!band_options_.are_wanted || has_dead_component_ || std::ranges::min(weights_of(fit)) == 0) return;
  if (!within_noise_) within_noise_.emplace(solution_);
  within_noise_->add(with_unit_sums(in_matching_order(fit, match(solution_, fit)), kH),
                     all_of_rank(problem_.rank));
}

template <class F>
void ComponentAnalysis::for_each_group(double slack, Index most_together, double operations, F f) {
  const std::vector<ComponentGroup> groups = groups_of(solution_, most_together);
  in_parallel(std::ssize(groups), threads_, [&](Index place) {
    const ComponentGroup& group = groups[place];
    double share = operations / static_cast<double>(groups.size());
    const FeasibleSet set(group.part_of(solution_),
                          {!problem_.unit_l1[kW].empty(), !problem_.unit_l1[kH].empty()}, slack);
    Explorer explorer(set, share);
    for (std::size_t i = 0; groups.size() == 1 && i < starts_.size(); ++i) explorer.add_start(starts_[i]);
    f(group, set, explorer);
  });
}

std::optional<Factors> ComponentAnalysis::furthest_with_one_product(const Factors& solution) {
  const Phase phase("angles");
  // Finding a group's walls costs about this much for each line.
  constexpr double kOperationsPerLine = 2e3;
  begin(solution);
  const double setup = kOperationsPerLine * Shape{problem_.shape.rows + problem_.shape.columns,
                                                  std::ssize(groups_of(solution_, kMostTurnedTogether))}
                                                .cells();
  if (has_dead_component_ || problem_.rank == 1 || (setup > kAngleOperations && !band_options_.are_wanted))
    return std::nullopt;
  has_explored_ = true;
  std::optional<Factors> furthest;
  // Of equal angles, the lowest group's wins, whichever thread comes first.
  std::pair<double, Index> widest{kSameSolution, 0};
  std::mutex turn;
  for_each_group(0, kMostTurnedTogether, kAngleOperations,
                 [&](const ComponentGroup& group, const FeasibleSet& set, Explorer& explorer) {
                   for (const Mixing& mixing : explorer.turn_vectors(group.leaders)) {
                     Factors other = solution_;
                     group.put_back(without_negatives(set.mixed_by(mixing)), other);
                     const Angles angles = angles_to(unit_solution_, other);
                     const std::pair angle(
                         std::max(std::ranges::max(angles[kW]), std::ranges::max(angles[kH])),
                         -group.members.front());
                     const std::lock_guard lock(turn);
                     widen(widest_, angles);
                     if (angle > widest) widest = angle, furthest = std::move(other);
                   }
                 });
  return furthest;
}

void ComponentAnalysis::push_vectors(Judgement& judgement) {
  const Phase phase("noise");
  const std::optional<double> loss_share = loss_share_of_noise(data_, problem_.rank);
  if (!loss_share || has_dead_component_) return;
  const bool are_wanted = band_options_.are_wanted;
  const double operations =
      are_wanted ? std::max(kBandOperations * 40, judgement.allowance) : judgement.allowance / 5;
  if (push_within_noise(judgement.solution, data_, problem_, *loss_share, are_wanted, operations, threads_,
                        [&](const Factors& fit) { add_within_noise(fit); })) {
    judgement.verdict.noise_loss_share = loss_share;
  } else {
    judgement.verdict.skipped.emplace_back(
        "how far the noise lets each component turn: it would cost more than the restarts");
  }
}

void ComponentAnalysis::add_mixed(const ComponentGroup& group, const Factors& part) {
  // The nearest vector of the group is quick to find, and the nearest of all is no further.
  const Angles bounds = angles_to(group.part_of(unit_solution_), part);
  bool may_widen = false;
  for (const auto side : {kW, kH}) {
    for (Index place = 0; place < std::ssize(group.members); ++place)
      may_widen = may_widen || bounds[side][place] > widest_[side][group.members[place]];
  }
  if (!may_widen) return;
  Factors other = solution_;
  group.put_back(part, other);
  widen(widest_, angles_to(unit_solution_, other));
}

Bands ComponentAnalysis::bands_of(Judgement& judgement, const std::array<MatrixView, 2>& saved) {
  const Phase phase("bands");
  const double slack = band_options_.slack;
  std::vector<std::string>& skipped = judgement.verdict.skipped;
  Bands bands{.slack = slack};
  Envelope witnessed(solution_);
  std::optional<ProvedBands> proved;
  if (slack == 0 && judgement.proof && judgement.proof->radii.whole < kMostProvedRadius) {
    proved = bands_of_unique(solution_, judgement.proof->radii.whole);
  } else if (problem_.rank == 1) {
    proved = bands_of_unique(solution_, 0);
  } else {
    bool is_complete = true;
    std::mutex turn;
    for_each_group(slack, kMostStretchedTogether, kBandOperations,
                   [&](const ComponentGroup& group, const FeasibleSet& set, Explorer& explorer) {
                     explorer.turn_vectors(group.leaders);
                     const bool is_stretched = explorer.stretch_entries(group.leaders);
                     const std::lock_guard lock(turn);
                     is_complete = is_complete && is_stretched;
                     for (const Mixing& mixing : explorer.solutions()) {
                       const Factors part = set.mixed_by(mixing);
                       witnessed.add(part, group.members);
                       if (slack == 0) add_mixed(group, part);
                       if (set.rank() == problem_.rank) bands.mixings.push_back(mixing[kH].transposed());
                     }
                     if (problem_.rank <= kMostRankOfProvedBands)
                       proved = proved_bands(set, explorer.solutions());
                   });
    if (!is_complete)
      skipped.emplace_back(
          "the search for some entries' extremes: it is past the limit, so their bands may be too narrow");
    if (!proved) {
      skipped.push_back(problem_.rank > kMostRankOfProvedBands
                            ? fmt::format("the proved bands: they go up to rank {}", kMostRankOfProvedBands)
                            : "the proved bands: a component is too faint, or too like the others");
    }
  }
  bands.witnessed = ranges_of(std::move(witnessed), solution_, saved, slack);
  if (proved)
    bands.proved = ranges_of(std::move(proved->ranges), solution_, saved, slack),
    bands.are_separated = proved->is_separated;
  if (within_noise_ && has_noise(judgement))
    bands.within_noise = ranges_of(std::move(*within_noise_), solution_, saved, 0);
  return bands;
}

VectorVerdict ComponentAnalysis::verdict_on(kernels::Side side, Index k, const Judgement& judgement) const {
  // The arc cosine of a number rounded near 1.
  constexpr double kRounding = 1e-7;
  const Verdict& verdict = judgement.verdict;
  const double degrees = widest_[side][k] < kRounding ? 0 : in_degrees(widest_[side][k]);
  const bool is_proved = judgement.proof && judgement.proof->radii.vectors.at(side)[k] < kMostProvedRadius;
  // Such a proof is about the wrong product, and such angles understate how far off the vector is.
  if (verdict.rejects_sparseness()) return {identity_of(degrees, verdict.threshold_degrees, false), NAN};
  const bool is_measured =
      degrees > 0 || has_other_fits_ || (!has_noise(judgement) && (is_proved || has_explored_));
  return {identity_of(degrees, verdict.threshold_degrees, is_proved), is_measured ? degrees : NAN};
}

Index ComponentAnalysis::restarts_with(const std::vector<Ending>& endings, Index k,
                                       double threshold_degrees) {
  Index count = 0;
  for (const auto& [angles, restarts] : endings)
    count += in_degrees(std::max(angles[kW][k], angles[kH][k])) <= threshold_degrees ? restarts : 0;
  return count;
}

void ComponentAnalysis::give_answers(Judgement& judgement, const std::vector<double>& shares,
                                     const std::vector<BootstrapOutcome>& draws) {
  Verdict& verdict = judgement.verdict;
  const double threshold = threshold_degrees(is_exact_fit(judgement), rival_cosine_);
  verdict.threshold_degrees = threshold;
  for (Index k = 0; k < problem_.rank; ++k) {
    ComponentVerdict component{shares[k], {}, {}};
    if (!draws.empty()) {
      component.bootstrap = draws[k];
      // A refit stays where it starts if the data leaves it free, so a small angle measures nothing.
      if (draws[k].degrees_95 > threshold_degrees(false, rival_cosine_))
        widest_[kW][k] = std::max(widest_[kW][k], draws[k].degrees_95 / in_degrees(1));
    }
    component.w = verdict_on(kW, k, judgement);
    component.h = verdict_on(kH, k, judgement);
    if (!sampled_.empty()) {
      component.found_again = static_cast<double>(restarts_with(sampled_, k, threshold)) /
                              static_cast<double>(restarts_with(sampled_, k, HUGE_VAL));
    }
    verdict.by_component.push_back(component);
    if (verdict.components.empty()) continue;
    verdict.components[k] = {
        .lowest_cosine = std::cos(std::max(widest_[kW][k], widest_[kH][k])),
        .is_shared = component.w.identity != Identity::kMoves && component.h.identity != Identity::kMoves,
        .rivals_with_it = restarts_with(rivals_, k, threshold)};
  }
}

void ComponentAnalysis::conclude(Judgement& judgement, const MatrixView& w, const MatrixView& h,
                                 const std::vector<BootstrapOutcome>& draws) {
  const SerialBlas serial;
  begin(judgement.solution);
  Verdict& verdict = judgement.verdict;
  if (verdict.numerical_rank && has_noise(judgement)) push_vectors(judgement);
  // The bands come first, since their solutions may turn a vector further.
  if (band_options_.are_wanted && has_dead_component_) {
    verdict.skipped.emplace_back("the bands: a component is zero; lower the rank");
  } else if (band_options_.are_wanted) {
    verdict.bands = bands_of(judgement, {w, h.transposed()});
  }
  give_answers(judgement, component_shares(w, h), draws);
  qualify_reason(verdict);
  if (judgement.proof) verdict.certificate = checker::to_text(judgement.proof->certificate, problem_.rank);
}

}  // namespace snmf
