#include "host/analysis/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/analysis/local_test.hpp"
#include "host/analysis/witness.hpp"
#include "host/engine/blas.hpp"
#include "host/engine/recheck.hpp"

namespace snmf {
namespace {

constexpr Index kMostJudgedRank = 512;
/// Polishing, and then the search for a witness, may each cost half of what the restarts did, within these.
constexpr double kLeastOperations = 2e10;
constexpr double kMostOperations = 2e11;
/// Below this error, a fit that is not polished could be an exact one on its way.
constexpr double kNearlyExact = 1e-4;

/// Below this error, whatever is fitted badly can only be very small.
constexpr double kBlindError = 1e-7;

class Trial {
 public:
  Trial(const kernels::ScaledData& data, const kernels::Problem& problem, Census census, double spare_bytes,
        Unfinished unfinished)
      : data_(data),
        problem_(problem),
        census_(std::move(census)),
        unfinished_(unfinished),
        has_room_(judge_bytes(problem) <= spare_bytes),
        allowance_(std::clamp(census_.iterations * iteration_operations(problem) / 2, kLeastOperations,
                              kMostOperations)),
        search_operations_(allowance_) {}

  Judgement run() && {
    const bool is_judged = problem_.rank <= kMostJudgedRank;
    if (is_judged && has_room_) {
      Polisher polisher(data_, problem_);
      polish_contenders(census_, polisher, allowance_, unfinished_);
    }
    choose_solution();
    count_restarts();
    if (!is_judged) {
      verdict_.reason = fmt::format("nothing is tested above rank {}", kMostJudgedRank);
      verdict_.skipped.emplace_back("every test: the rank is past the limit");
      return std::move(result_);
    }
    measure_stability();
    if (!has_room_) {
      verdict_.skipped.push_back(fmt::format("polishing and the search for a second solution: {}",
                                             data_.x.sparse() != nullptr
                                                 ? "they would make the matrix dense"
                                                 : "the matrix is too large, or the memory too small"));
    }
    if (!verdict_.is_polished &&
        !(result_.leader.status == Status::kConverged && result_.error > kNearlyExact)) {
      verdict_.reason = why_unsettled();
    } else if (result_.error > census_.planted_error + kSameFit) {
      verdict_.reason = "no restart fits as well as the planted factors; raise max_iter or restarts";
      verdict_.witness.reset();
    } else {
      if (!verdict_.is_polished && has_room_) {
        verdict_.skipped.emplace_back(
            problem_.loss == Loss::kKl
                ? "polishing and the search for a second solution: under kl they need an exact fit"
                : "polishing: the best restart did not stand still within the allowance");
      }
      test_solution();
    }
    return std::move(result_);
  }

 private:
  void choose_solution() {
    solution_ = settled_best(census_, unfinished_);
    verdict_.is_polished = solution_ != nullptr;
    if (solution_ == nullptr && census_.best.status == Status::kFailed) {
      throw std::runtime_error("every restart broke down with numbers that are not finite");
    }
    result_.solution = solution_ != nullptr ? solution_->factors : census_.best_factors;
    result_.leader = solution_ != nullptr ? solution_->leader : census_.best;
    const Loss loss = solution_ != nullptr ? Loss::kFrobenius : problem_.loss;
    result_.error = measure_fit(result_.solution, data_, problem_.threads, loss).misfit();
  }

  WitnessSearch& search() {
    if (!search_) search_.emplace(result_.solution, problem_, search_operations_);
    return *search_;
  }

  /// The last check of every witness, against the data itself.
  bool offer(const std::optional<Factors>& factors, const char* source) {
    if (!factors) return false;
    // Polishing is blind to features in much smaller units, so what looks settled may not be.
    is_lopsided_ = result_.error < kBlindError && !search().fits_each_line(data_);
    if (is_lopsided_) return false;
    const double error = measure_fit(*factors, data_, problem_.threads).error();
    if (!(std::abs(error - result_.error) <= kSameFit)) return false;
    const Match pairing = match(result_.solution, *factors);
    if (verdict_.witness && verdict_.witness->distance >= pairing.distance) return true;
    Factors shown = in_data_units(in_matching_order(*factors, pairing), data_);
    verdict_.witness = Witness{std::move(shown[kW]), shown[kH].transposed(), error, pairing.distance, source, {}};
    return true;
  }

  void count_restarts() {
    RestartCounts& counts = verdict_.restarts;
    counts = census_.ungrouped;
    if (is_clearly_worse(census_.lowest_unexamined, result_.error))
      counts.worse += std::exchange(counts.unexamined, 0);
    for (const Group& group : census_.groups) {
      if (group.state == Group::kUnconverged) {
        counts.unconverged += group.restarts;
      } else if (group.state == Group::kSettled && solution_ != nullptr) {
        count_class(group);
      } else if (solution_ == nullptr && group.leader.restart == result_.leader.restart) {
        counts.agreeing += group.restarts;
      } else {
        (is_clearly_worse(group.error, result_.error) ? counts.worse : counts.unexamined) += group.restarts;
      }
    }
    std::ranges::stable_sort(verdict_.classes, {}, [](const SolutionClass& each) {
      return std::pair(each.kind, each.relative_error);
    });
    if (counts.unexamined > 0) {
      verdict_.skipped.push_back(
          fmt::format("polishing {} restarts that ended elsewhere with a similar error", counts.unexamined));
    }
  }

  void count_class(const Group& group) {
    using Kind = SolutionClass::Kind;
    RestartCounts& counts = verdict_.restarts;
    const Kind kind = &group == solution_
                          ? Kind::kBest
                          : (group.error > result_.error + kSameFit ? Kind::kWorse : Kind::kRival);
    if (kind == Kind::kRival && !(has_room_ && offer(search().from_rival(group.factors), "restart"))) {
      counts.unconverged += group.restarts;
      return;
    }
    (kind == Kind::kBest ? counts.agreeing : (kind == Kind::kRival ? counts.rival : counts.worse)) +=
        group.restarts;
    const double distance = kind == Kind::kBest ? 0 : match(result_.solution, group.factors).distance;
    verdict_.classes.push_back({kind, group.error, distance, group.restarts});
  }

  void measure_stability() {
    std::vector<double> sums(problem_.rank);
    Index others = 0;
    for (const Group& group : census_.groups) {
      // A restart's likeness to itself is no evidence.
      const bool is_own =
          group.leader.restart == result_.leader.restart && (solution_ == nullptr || !solution_->is_known);
      const Index weight = group.sampled - (is_own ? 1 : 0);
      if (weight <= 0) continue;
      const Match pairing = match(result_.solution, group.factors);
      for (Index k = 0; k < problem_.rank; ++k) sums[k] += static_cast<double>(weight) * pairing.cosines[k];
      others += weight;
    }
    for (Index k = 0; others > 0 && k < problem_.rank; ++k) {
      verdict_.stability.push_back(sums[k] / static_cast<double>(others));
    }
  }

  void test_solution() {
    const Structure structure = structure_of(result_.solution, problem_.unit_l1);
    verdict_.numerical_rank = structure.numerical_rank;
    verdict_.is_degenerate = structure.is_degenerate;
    verdict_.w_is_separable = structure.is_separable[kW];
    verdict_.h_is_separable = structure.is_separable[kH];
    // Only a settled solution can have a witness: one still on its way may yet be pinned by its zeros.
    const bool seeks_witness = verdict_.is_polished && has_room_ && !verdict_.witness;
    std::optional<std::string> theorem;
    if (structure.numerical_rank < problem_.rank) {
      if (seeks_witness && !offer(search().at_random(), "feasible_direction"))
        offer(search().in_null_space(), "null_space");
    } else {
      // A full-rank fit to data of less rank is forced by the constraints, and is no model of the data.
      data_has_rank_ = result_.error <= kSameFit || has_rank(data_, problem_.rank);
      if (data_has_rank_) theorem = uniqueness_theorem(structure);
      const LocalOutcome local = local_test(result_.solution, problem_.unit_l1, structure);
      verdict_.local_test = local.test;
      if (local.test == LocalTest::kNotRun) verdict_.skipped.push_back("the local test: " + local.why_not);
      if (seeks_witness && !theorem) seek_same_product(local);
    }
    if (seeks_witness && !verdict_.witness && result_.error > kSameFit && !data_.gaps)
      offer(search().by_symmetry(data_.x.dense()), "symmetry");
    conclude(theorem);
  }

  void seek_same_product(const LocalOutcome& local) {
    if (local.test == LocalTest::kFailed && offer(search().along(local.direction), "feasible_direction"))
      return;
    for (const Group& group : census_.groups) {
      if (&group != solution_ && offer(search().near(group.factors), "near_restart")) return;
    }
  }

  [[nodiscard]] std::string why_unsettled() const {
    if (!has_rank(data_, problem_.rank))
      return fmt::format("the data's rank is below {}, so the fit does not settle; lower the rank",
                         problem_.rank);
    if (result_.leader.status != Status::kConverged)
      return "the best restart has not converged; raise max_iter or restarts";
    return "the fit is nearly exact but does not settle in float64; if features or samples differ much in "
           "scale, rescale them";
  }

  [[nodiscard]] std::string why_no_proof() const {
    if (verdict_.numerical_rank < problem_.rank) {
      return fmt::format("WH has rank {} of {}{}", verdict_.numerical_rank.value_or(0), problem_.rank,
                         verdict_.is_degenerate ? ", and H is degenerate" : "");
    }
    if (!data_has_rank_) return fmt::format("the data's rank is below {}", problem_.rank);
    return verdict_.local_test == LocalTest::kFailed ? "the local test fails" : "the local test was skipped";
  }

  void conclude(const std::optional<std::string>& theorem) {
    const auto say = [&](Uniqueness uniqueness, std::string reason) {
      verdict_.uniqueness = uniqueness;
      verdict_.reason = std::move(reason);
    };
    const RestartCounts& counts = verdict_.restarts;
    if (verdict_.witness) {
      return say(
          Uniqueness::kNotUnique,
          fmt::format("a second solution fits as well, at a distance of {:.3g}", verdict_.witness->distance));
    }
    if (is_lopsided_)
      return say(Uniqueness::kInconclusive,
                 "some features or samples are too small beside the rest to be fitted; rescale them");
    if (theorem || (data_has_rank_ && verdict_.local_test == LocalTest::kPassed)) {
      // Other products may agree with the data wherever it is known.
      const bool is_exact = result_.error <= kSameFit && !data_.gaps;
      verdict_.scope = is_exact ? Scope::kData : Scope::kFittedProduct;
      const std::string caveat = is_exact
                                     ? ""
                                     : fmt::format("; {}, so the proof concerns the product WH, not the data",
                                                   data_.gaps ? "entries are missing" : "the fit is inexact");
      if (theorem) return say(Uniqueness::kUnique, *theorem + caveat);
      return say(
          Uniqueness::kLocallyUnique,
          fmt::format("the local test passes, and no rival was found in {} restarts, of which {} agree{}",
                      census_.restarts, counts.agreeing, caveat));
    }
    if (verdict_.is_polished && counts.agreeing > 1 && counts.unexamined == 0) {
      return say(Uniqueness::kNoAlternativeFound,
                 fmt::format("no proof, as {}; but {} of {} restarts agree, and no other fits as well",
                             why_no_proof(), counts.agreeing, census_.restarts));
    }
    say(Uniqueness::kInconclusive,
        fmt::format(
            "no proof, as {}; no second solution was confirmed, and {} of {} restarts are known to agree",
            why_no_proof(), counts.agreeing, census_.restarts));
  }

  const kernels::ScaledData& data_;
  const kernels::Problem& problem_;
  Census census_;
  Unfinished unfinished_;
  bool has_room_;
  bool data_has_rank_ = true;
  bool is_lopsided_ = false;
  double allowance_;
  double search_operations_;
  /// In the census, or null if the solution is not settled.
  const Group* solution_ = nullptr;
  std::optional<WitnessSearch> search_;
  Judgement result_;
  Verdict& verdict_ = result_.verdict;
};

}  // namespace

double judge_bytes(const kernels::Problem& problem) {
  // Two products, and their transposes, when a witness is checked.
  constexpr double kProductCopies = 4;
  return Polisher::bytes(problem) + kProductCopies * problem.shape.cells() * sizeof(double);
}

Judgement judge(const kernels::ScaledData& data, const kernels::Problem& problem, Census census,
                double spare_bytes, Unfinished unfinished) {
  const SerialBlas serial;
  return Trial(data, problem, std::move(census), spare_bytes, unfinished).run();
}

}  // namespace snmf
