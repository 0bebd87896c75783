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

std::string comparison(const Candidate& chosen, const Candidate& lowest) {
  const Measured error = chosen.result.held_out();
  const std::string name = describe(chosen.options);
  if (is_exact(chosen))
    return fmt::format(
        "{} is the simplest setting that predicts the held-out entries as closely as its fits converge, to "
        "{:.2g}",
        name, error.mean);
  if (&chosen == &lowest) {
    return fmt::format("{} has the lowest held-out error, {:.4g} ± {:.2g}{}", name, error.mean, error.error,
                       chosen.options.rank == 1
                           ? ""
                           : ", and fold by fold no lower rank comes within two standard errors of it");
  }
  const Measured more = excess(chosen, lowest);
  return fmt::format(
      "{} is the simplest setting whose held-out error, {:.4g} ± {:.2g}, is within two standard errors of "
      "the lowest: "
      "fold by fold it is {:.2g} ± {:.2g} above that of {}",
      name, error.mean, error.error, more.mean, more.error, describe(lowest.options));
}

std::string remarks(const std::vector<Candidate>& candidates, const Candidate& chosen) {
  const double stability = chosen.result.stability.mean;
  std::string text = fmt::format("; its restarts agree to a mean cosine of {:.3f}", stability);
  if (stability < kLeastStable) text += ". That is low: the components themselves are not pinned down";
  const auto steadier = std::find_if(candidates.rbegin(), candidates.rend(), [&](const Candidate& each) {
    return &each < &chosen && each.options.rank > 1 &&
           each.result.stability.mean > stability + kClearlySteadier;
  });
  if (steadier != candidates.rend()) {
    text += fmt::format(". For components that repeat, {} is steadier ({:.3f}), with an error of {:.4g}",
                        describe(steadier->options), steadier->result.stability.mean,
                        steadier->result.held_out().mean);
  }
  if (chosen.options.rank == 1 && std::ranges::any_of(candidates, [](const Candidate& each) {
        return each.result.split_half < kReproduced;
      }))
    text +=
        ". The data shows no parts beyond its average: those found in one half of the samples do not recur "
        "in the other";
  return text;
}

}  // namespace

Recommendation recommend(const std::vector<Candidate>& candidates) {
  const Candidate& lowest = *std::ranges::min_element(
      candidates, {}, [](const Candidate& each) { return each.result.held_out().mean; });
  const Candidate& chosen = *std::ranges::min_element(candidates, {}, [&](const Candidate& each) {
    return std::tuple(is_clearly_worse(each, lowest), each.options.rank, -each.result.stability.mean);
  });
  const Candidate& most_reproduced = *std::ranges::max_element(
      candidates, {}, [](const Candidate& each) { return std::fmax(each.result.split_half, 0); });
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
  } else if (ranks.size() > 1 && rank == *ranks.begin() && rank > 1) {
    result.statement =
        fmt::format("no rank predicts clearly better than {}, the lowest tried; try lower ones", rank);
  } else if (error.error > 0.25 * std::fmax(error.mean, gain) && !is_exact(chosen)) {
    result.statement =
        "the folds disagree too much to tell the settings apart; there are too few entries, or a few "
        "dominate";
  } else if (rank == 1 && !is_exact(chosen) && most_reproduced.result.split_half >= kReproduced) {
    // Single entries of sparse counts are nearly all noise, so held-out errors can miss real parts.
    result.statement = fmt::format(
        "no setting predicts single entries clearly better than rank 1, yet {} has parts that reproduce: two "
        "halves of the samples give the same ones, to a cosine of {:.2f}. Choose by stability and purpose",
        describe(most_reproduced.options), most_reproduced.result.split_half);
  } else if (gain < kSlightGain * error.mean && chosen.result.split_half < kLeastStable) {
    result.statement = fmt::format(
        "the held-out errors favour {}, but only by {:.2g}% over the lower ranks, and two halves of the "
        "samples agree on "
        "its parts only to a cosine of {:.2f}; the noise hides how many there are. Choose by stability and "
        "purpose",
        describe(chosen.options), 100 * gain / error.mean, chosen.result.split_half);
  } else {
    result.is_clear = true;
    result.statement = comparison(chosen, lowest) + remarks(candidates, chosen);
  }
  return result;
}

}  // namespace snmf
