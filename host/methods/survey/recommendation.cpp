#include "host/methods/survey/survey.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace snmf {

std::string describe(const Options& candidate, bool with_rank) {
  std::vector<std::string> held;
  if (candidate.sparseness_w) held.push_back(fmt::format("s_W {}", *candidate.sparseness_w));
  if (candidate.sparseness_h) held.push_back(fmt::format("s_H {}", *candidate.sparseness_h));
  const std::string sparseness = fmt::format("{}", fmt::join(held, " and "));
  if (!with_rank) return held.empty() ? "free" : sparseness;
  return fmt::format("rank {}{}{}", candidate.rank, held.empty() ? "" : " with ", sparseness);
}

namespace {

/// A setting is clearly worse than another if, fold by fold, its error is higher by this many standard
/// errors.
constexpr double kClearly = 2;
constexpr double kLeastStable = 0.9;
constexpr double kClearlySteadier = 0.05;
/// A split-half cosine. Pure noise scores well below this.
constexpr double kReproduced = 0.6;
/// A share of the held-out error. If the last part gains less than this, further parts may be hidden by
/// noise.
constexpr double kSlightGain = 0.03;
/// A share of the lowest held-out error. No setting that is this far above it is called as good, however much
/// the folds disagree.
constexpr double kWideGap = 0.1;

bool is_exact(const Candidate& each) { return each.result.held_out().mean <= each.result.exact_misfit; }

/// The difference in held-out error, paired by fold so that the folds' differing difficulty cancels.
Measured excess(const Candidate& each, const Candidate& over) {
  return measured_difference(each.result.folds, over.result.folds);
}

bool is_clearly_worse(const Candidate& each, const Candidate& lowest) {
  return !is_exact(each) && (is_exact(lowest) || excess(each, lowest).in_errors() > kClearly);
}

/// How much lower the held-out error is than that of the best lower rank. NaN if no rank is lower.
double gain_over_lower_ranks(const Candidate& chosen, const std::vector<Candidate>& candidates) {
  double gain = NAN;
  for (const Candidate& each : candidates) {
    if (each.options.rank < chosen.options.rank) gain = std::fmin(gain, excess(each, chosen).mean);
  }
  return gain;
}

bool is_reproduced(const Candidate& each) { return each.result.split_half().mean >= kReproduced; }

std::string error_of(const Candidate& each) {
  const Measured error = each.result.held_out();
  return fmt::format("{:.4g} ± {:.2g}", error.mean, error.error);
}

std::string split_half_of(const Candidate& each) {
  const Measured cosine = each.result.split_half();
  return fmt::format("{:.2f} ± {:.2f}", cosine.mean, cosine.error);
}

/// Whether the folds' disagreement, and not the errors, has made this the simplest setting that is as good.
bool is_chosen_by_chance(const Candidate& chosen, const Candidate& lowest,
                         const std::vector<Candidate>& candidates) {
  if (is_exact(chosen)) return false;
  const Measured error = chosen.result.held_out();
  const double gain = gain_over_lower_ranks(chosen, candidates);
  // The advice for the lowest rank says that no setting is clearly better, so that must hold of each.
  const bool is_beaten = std::isnan(gain) && std::ranges::any_of(candidates, [&](const Candidate& each) {
                           return is_clearly_worse(chosen, each);
                         });
  return is_beaten || gain < 0 || error.mean > (1 + kWideGap) * lowest.result.held_out().mean ||
         error.error > 0.25 * std::fmax(error.mean, gain);
}

std::string disagreement(const Candidate& chosen, const Candidate& lowest, Index highest_rank) {
  const std::string against =
      &chosen == &lowest ? ""
                         : fmt::format(", against {} for {}", error_of(chosen), describe(chosen.options));
  return fmt::format(
      "{} has the lowest held-out error, {}{}, but the folds disagree too much to confirm it; there are too "
      "few "
      "entries, or a few dominate. Try more folds{}, or choose by stability and purpose",
      describe(lowest.options), error_of(lowest), against,
      lowest.options.rank == highest_rank ? " and higher ranks" : "");
}

std::string comparison(const Candidate& chosen, const Candidate& lowest, bool has_lower_ranks) {
  const Measured error = chosen.result.held_out();
  const std::string name = describe(chosen.options);
  if (is_exact(chosen))
    return fmt::format(
        "{} is the simplest setting that predicts the held-out entries as closely as its fits converge, to "
        "{:.2g}",
        name, error.mean);
  if (&chosen == &lowest) {
    return fmt::format(
        "{} has the lowest held-out error, {}{}", name, error_of(chosen),
        !has_lower_ranks ? "" : ", and fold by fold no lower rank comes within two standard errors of it");
  }
  const Measured more = excess(chosen, lowest);
  return fmt::format(
      "{} is the simplest setting whose held-out error, {}, is within two standard errors of "
      "the lowest: "
      "fold by fold it is {:.2g} ± {:.2g} above that of {}",
      name, error_of(chosen), more.mean, more.error, describe(lowest.options));
}

std::string remarks(const std::vector<Candidate>& candidates, const Candidate& chosen) {
  const double stability = chosen.result.stability.mean;
  std::string text = fmt::format("; its restarts agree to a mean cosine of {:.3f}", stability);
  if (stability < kLeastStable) text += ". That is low: the components themselves are not pinned down";
  const auto steadier = std::find_if(candidates.rbegin(), candidates.rend(), [&](const Candidate& each) {
    return &each < &chosen && each.options.rank > std::max<Index>(1, each.options.fixed_w) &&
           each.result.stability.mean > stability + kClearlySteadier;
  });
  if (steadier != candidates.rend()) {
    text += fmt::format(". For components that repeat, {} is steadier ({:.3f}), with an error of {:.4g}",
                        describe(steadier->options), steadier->result.stability.mean,
                        steadier->result.held_out().mean);
  }
  const auto was_split = [](const Candidate& each) { return !std::isnan(each.result.split_half().mean); };
  if (chosen.options.rank == 1 && std::ranges::any_of(candidates, was_split) &&
      std::ranges::none_of(candidates, is_reproduced))
    text +=
        ". The data shows no parts beyond its average: those found in one half of the samples do not recur "
        "in the other";
  return text;
}

}  // namespace

Recommendation recommend(const std::vector<Candidate>& candidates, Index least_rank) {
  const Candidate& lowest = *std::ranges::min_element(
      candidates, {}, [](const Candidate& each) { return each.result.held_out().mean; });
  const Candidate& chosen = *std::ranges::min_element(candidates, {}, [&](const Candidate& each) {
    return std::tuple(is_clearly_worse(each, lowest), each.options.rank, -each.result.stability.mean);
  });
  const Candidate& most_reproduced = *std::ranges::max_element(
      candidates, {}, [](const Candidate& each) { return std::fmax(each.result.split_half().mean, 0); });
  std::set<Index> ranks;
  for (const Candidate& each : candidates) ranks.insert(each.options.rank);
  const Index rank = chosen.options.rank;
  const auto higher = std::distance(ranks.upper_bound(rank), ranks.end());
  const Measured error = chosen.result.held_out();
  const double gain = gain_over_lower_ranks(chosen, candidates);

  Recommendation result{static_cast<std::size_t>(&chosen - candidates.data()), false, ""};
  if (candidates.size() == 1) {
    result.statement = "only one setting was tried";
  } else if (ranks.size() > 1 && lowest.options.rank == *ranks.rbegin() && higher < 2 && !is_exact(chosen)) {
    result.statement = fmt::format(
        "the held-out error is still falling at rank {}, the highest tried; try higher ones, or choose by "
        "stability and purpose",
        *ranks.rbegin());
  } else if (is_chosen_by_chance(chosen, lowest, candidates)) {
    result.statement = disagreement(chosen, lowest, *ranks.rbegin());
  } else if (ranks.size() > 1 && rank == *ranks.begin() && rank > least_rank) {
    result.statement =
        fmt::format("no rank predicts clearly better than {}, the lowest tried; try lower ones", rank);
  } else if (rank == 1 && !is_exact(chosen) && is_reproduced(most_reproduced)) {
    // Single entries of sparse counts are nearly all noise, so held-out errors can miss real parts.
    result.statement = fmt::format(
        "no setting predicts single entries clearly better than rank 1, yet {} has parts that reproduce: two "
        "halves of the samples give the same ones, to a cosine of {}. Choose by stability and purpose",
        describe(most_reproduced.options), split_half_of(most_reproduced));
  } else if (gain < kSlightGain * error.mean && chosen.result.split_half().mean < kLeastStable) {
    result.statement = fmt::format(
        "the held-out errors favour {}, but only by {:.2g}% over the lower ranks, and two halves of the "
        "samples agree on "
        "its parts only to a cosine of {}; the noise hides how many there are. Choose by stability and "
        "purpose",
        describe(chosen.options), 100 * gain / error.mean, split_half_of(chosen));
  } else {
    result.is_clear = true;
    result.statement = comparison(chosen, lowest, rank > *ranks.begin()) + remarks(candidates, chosen);
  }
  return result;
}

std::string solver_remark(const std::vector<Candidate>& candidates) {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::string> names;
  for (const Candidate& each : candidates) {
    if (each.is_cut_short()) names.push_back(describe(each.options));
  }
  if (names.empty()) return "";
  return fmt::format(
      "at {}, most fits reached max_iter before they converged, so the solver may have decided those "
      "figures; "
      "raise max_iter to be sure",
      names.size() > kMostNamed ? fmt::format("{} of the {} settings", names.size(), candidates.size())
                                : fmt::to_string(fmt::join(names, ", ")));
}

}  // namespace snmf
