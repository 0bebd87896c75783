// A back end's operations (see wave.hpp), corrected for missing entries if there are any.
#pragma once

#include <numeric>

#include "kernels/solvers/held_rows.hpp"
#include "kernels/solvers/missing_loss.hpp"
#include "kernels/solvers/slot_fits.hpp"

namespace snmf::kernels {

template <class Ops>
class WithMissing : public Ops {
  using T = typename Ops::Number;
  using Held = HeldRows<Ops, T>;

 public:
  static double fixed_bytes(const Problem& problem) {
    if (problem.missing == 0) return Ops::fixed_bytes(problem);
    return Ops::fixed_bytes(problem) + Held::bytes(problem.shape, problem.listed_entries()) +
           static_cast<double>(padded_stride<T>(problem.shape.rows) +
                               padded_stride<T>(problem.shape.columns)) *
               sizeof(T);
  }

  static double slot_bytes(const Problem& problem) {
    if (problem.missing == 0) return Ops::slot_bytes(problem);
    return Ops::slot_bytes(problem) + static_cast<double>(slot_entries(problem)) * sizeof(T) +
           static_cast<double>(longest(problem)) * sizeof(double);
  }

  template <class... DeviceArguments>
  WithMissing(const Problem& problem, const ScaledData& data, Index slots, DeviceArguments&... device)
      : Ops(problem, data, slots, device...),
        has_missing_(data.missing_entries != nullptr),
        lists_known_(data.known_entries != nullptr),
        missing_share_(static_cast<double>(data.missing()) / problem.shape.cells()),
        shrinkage_(data.shrinkage),
        scale_(data.fit_scale(problem.loss)),
        longest_(longest(problem)),
        grams_{row_width<T>(problem.rank), problem.rank} {
    if (!has_missing_) return;
    list_ = Held(*this, lists_known_ ? *data.known_entries : *data.missing_entries, 0);
    const Index entries = slots * row_entries<T>(problem);
    rows_ = this->template allocate<T>(slots * slot_entries(problem));
    T* const rows = rows_.get();
    scratch_ = {grams_.width, rows, rows + entries, rows + 2 * entries, rows + 3 * entries};
    gram_rows_ = rows + kScratches * entries;
    own_grams_ = gram_rows_ + slots * problem.rank * grams_.width;
    row_sums_ = this->template allocate<double>(slots * longest_);
    const std::vector<double>& typical = data.missing_entries->values();
    if (shrinkage_ > 0)
      shrinkage_squares_ =
          shrinkage_ * std::inner_product(typical.begin(), typical.end(), typical.begin(), 0.0);
    for (const Side side : {kW, kH}) {
      if (!lists_known_) break;
      std::vector<T> effects(padded_stride<T>(problem.length(side)));
      if (shrinkage_ > 0) std::ranges::copy((*data.typical_effects)[side], effects.begin());
      typical_squares_ *= std::accumulate(effects.begin(), effects.end(), 0.0,
                                          [](double sum, double effect) { return sum + effect * effect; });
      effects_[side] = uploaded(*this, effects);
    }
  }

  /// The squared error of a fit of zero, with its shrinkage term.
  [[nodiscard]] double loss_at_zero() const { return scale_.data_squares + shrinkage_squares_; }

  void data_product(const HalfStep<T>& step) {
    if (!lists_known_) return Ops::data_product(step);
    this->for_each_vector(step.vectors(), larger(step.a.length, step.b.length),
                          TypicalProduct<T>{step, effects_of(step.a), effects_of(step.b), shrinkage_});
  }

  void ratio_product(const HalfStep<T>& step) {
    Ops::ratio_product(step);
    split_missing(step);
  }

  /// For a multiplicative update: adds the typical values to P, and sets `missing_sums`.
  void split_missing(const HalfStep<T>& step) {
    if (!has_missing_) return;
    gather_partners(step);
    if (shrinkage_ > 0) {
      for_each_row(step, SparseProduct<T>{step, list_.rows(step.a.side), scratch_of(step),
                                          !is_least_squares(step.loss), static_cast<T>(shrinkage_)});
    }
    for_each_row(step, SumOverMissing<T>{step, corrections_for(step), scratch_of(step)});
  }

  /// The step with the P of FillMissing, for a rule that knows nothing of missing entries.
  HalfStep<T> filled(HalfStep<T> step, double* hides = nullptr) {
    if (!has_missing_) return step;
    gather_partners(step);
    for_each_row(step, FillMissing<T>{step, corrections_for(step), scratch_of(step), hides});
    step.product = step.missing_sums;
    return step;
  }

  void sweep_exactly(const HalfStep<T>& step, int sweeps) { Ops::sweep_exactly(filled(step), sweeps); }

  void sweep_free(const HalfStep<T>& step, int sweeps) {
    // On short rows their own Gram matrices are cheap. With many entries missing, filling converges slowly.
    constexpr Index kLeastFilledLength = 128;
    constexpr double kMostFilledShare = 0.3;
    if (!has_missing_) return Ops::sweep_free(step, sweeps);
    if (step.b.length < larger(kLeastFilledLength, 4 * step.rank) || missing_share_ > kMostFilledShare ||
        shrinkage_ > 1) {
      gather_partners(step);
      return sweep_with_own_grams(step, sweeps, nullptr);
    }
    const HalfStep<T> whole = filled(step, row_sums_of(step));
    sweep_with_own_grams(step, 1, row_sums_of(step));
    Ops::sweep_free(whole, sweeps);
  }

  /// After MeasureMomentumStep.
  void correct_scores(const HalfStep<T>& step, const Stack<T>& own_gram) {
    if (!has_missing_) return;
    const Corrections<T> corrections = corrections_for(step);
    gather_partners(step);
    for_each_row(step, MeasureCorrections<T>{step, corrections, scratch_of(step), row_sums_of(step)});
    this->for_each_vector(step.slots, step.a.length,
                          CorrectScores<T>{step, own_gram, corrections.background, row_sums_of(step)});
  }

  /// `step` is the one that updates W.
  std::vector<SlotFit> slot_fits(const HalfStep<T>& step) {
    std::vector<SlotFit> result = Ops::slot_fits(step);
    if (shrinkage_ == 0) return result;
    gather_partners(step);
    for_each_row(step, MeasureDepartures<T>{step, list_.rows(kW), scratch_of(step), effects_of(step.a),
                                            effects_of(step.b), row_sums_.get()});
    std::vector<double> departures = totals_of(row_sums_.get(), step.slots, step.a.length);
    if (lists_known_) {
      this->for_each_vector(step.vectors(), longest_,
                            ScoreAllDepartures<T>{step, effects_of(step.a), effects_of(step.b)});
      std::ranges::transform(totals_of(step.scores, step.slots, step.rank), departures, departures.begin(),
                             [&](double all, double known) { return all + typical_squares_ - known; });
    }
    for (SlotFit& fit : result) fit.misfit = scale_.with_term(fit.misfit, shrinkage_ * departures[fit.slot]);
    std::ranges::sort(result, RanksHigher{});
    return result;
  }

 private:
  static constexpr Index kScratches = 4;

  static Index longest(const Problem& problem) { return larger(problem.shape.rows, problem.shape.columns); }

  static Index slot_entries(const Problem& problem) {
    const OwnGrams grams{row_width<T>(problem.rank), problem.rank};
    return kScratches * row_entries<T>(problem) + problem.rank * grams.width +
           grams.count_for(longest(problem)) * grams.entries();
  }

  [[nodiscard]] Corrections<T> corrections_for(const HalfStep<T>& step) const {
    const auto shrinkage = static_cast<T>(shrinkage_);
    const SparseRows<T> list = list_.rows(step.a.side);
    return lists_known_ ? Corrections<T>{list, shrinkage, 1 - shrinkage, 1}
                        : Corrections<T>{list, 1, shrinkage - 1, shrinkage};
  }

  /// Null unless the list has the known entries.
  [[nodiscard]] const T* effects_of(const Factor<T>& factor) const { return effects_[factor.side].get(); }

  [[nodiscard]] RowScratch<T> scratch_of(const HalfStep<T>& step) const {
    return scratch_.from_slot(step.first_slot, longest_ * grams_.width);
  }
  [[nodiscard]] double* row_sums_of(const HalfStep<T>& step) const {
    return row_sums_.get() + step.first_slot * longest_;
  }

  [[nodiscard]] Index entries_in_a_row(const HalfStep<T>& step) const {
    return 1 + list_.rows(kW).nonzeros / step.a.length;
  }

  void gather_partners(const HalfStep<T>& step) {
    gather_rows(*this, step.b, step.slots, scratch_of(step).b);
  }

  template <class Task>
  void for_each_row(const HalfStep<T>& step, const Task& task) {
    this->for_each_vector(step.slots * step.a.length, step.rank, task, entries_in_a_row(step));
  }

  void sweep_with_own_grams(const HalfStep<T>& step, int sweeps, const double* hides) {
    T* const gram_rows = gram_rows_ + step.first_slot * step.rank * grams_.width;
    T* const room = own_grams_ + step.first_slot * grams_.count_for(longest_) * grams_.entries();
    gather_rows(*this, step.gram, step.slots, gram_rows);
    this->for_each_vector(
        step.slots * grams_.count_for(step.a.length), step.rank,
        SweepWithOwnGram<T>{step, corrections_for(step), scratch_of(step), gram_rows, room, sweeps, hides},
        hides == nullptr ? entries_in_a_row(step) * step.rank : 1);
  }

  std::vector<double> totals_of(const double* parts, Index slots, Index each) {
    const std::vector<double> all = downloaded(*this, parts, slots * each);
    std::vector<double> totals(slots);
    for (Index i = 0; i < std::ssize(all); ++i) totals[i / each] += all[i];
    return totals;
  }

  bool has_missing_;
  bool lists_known_;
  double missing_share_;
  double shrinkage_;
  FitScale scale_;
  Index longest_;
  OwnGrams grams_;
  Held list_;
  typename Ops::template Buffer<T> rows_;
  /// A number for each row.
  typename Ops::template Buffer<double> row_sums_;
  RowScratch<T> scratch_;
  T* gram_rows_ = nullptr;
  T* own_grams_ = nullptr;
  /// The shrinkage term of a fit of zero.
  double shrinkage_squares_ = 0;
  /// Only if the list has the known entries: ScaledData::typical_effects, and their product's sum of squares.
  std::array<typename Ops::template Buffer<T>, 2> effects_;
  double typical_squares_ = 1;
};

}  // namespace snmf::kernels
