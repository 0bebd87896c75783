// A back end's operations (see wave.hpp), corrected for missing entries if there are any.
#pragma once

#include <numeric>

#include "kernels/math/solo_team.hpp"
#include "kernels/solvers/held_rows.hpp"
#include "kernels/solvers/missing.hpp"
#include "kernels/solvers/slot_fits.hpp"
#include "kernels/solvers/sparse_rows.hpp"

namespace snmf::kernels {

template <class Ops>
class WithMissing : public Ops {
  using T = typename Ops::Number;
  using Held = HeldRows<Ops, T>;

 public:
  static double fixed_bytes(const Problem& problem) {
    if (problem.missing == 0) return Ops::fixed_bytes(problem);
    return Ops::fixed_bytes(problem) + Held::bytes(problem.shape, problem.missing);
  }

  static double slot_bytes(const Problem& problem) {
    if (problem.missing == 0) return Ops::slot_bytes(problem);
    return Ops::slot_bytes(problem) + static_cast<double>(slot_entries(problem)) * sizeof(T) +
           static_cast<double>(problem.shape.rows) * sizeof(double);
  }

  template <class... DeviceArguments>
  WithMissing(const Problem& problem, const ScaledData& data, Index slots, DeviceArguments&... device)
      : Ops(problem, data, slots, device...),
        has_missing_(data.missing_entries != nullptr),
        missing_share_(static_cast<double>(data.missing()) / problem.shape.cells()),
        solver_(problem.solver),
        shrinkage_(data.shrinkage),
        scale_(data.fit_scale(problem.loss)),
        row_entries_(row_entries<T>(problem)) {
    if (!has_missing_) return;
    missing_ = Held(*this, *data.missing_entries, 0);
    const Index entries = slots * row_entries_;
    rows_ = this->template allocate<T>(slots * slot_entries(problem));
    scratch_ = {row_width<T>(problem.rank), rows_.get(), rows_.get() + entries, rows_.get() + 2 * entries};
    gram_rows_ = rows_.get() + kScratches * entries;
    departures_ = this->template allocate<double>(slots * problem.shape.rows);
  }

  void data_product(const HalfStep<T>& step) {
    Ops::data_product(step);
    if (!has_missing_) return;
    if (step.goes_by_vectors()) return fill(step, nullptr, false);
    if (solver_ == Solver::kCoordinate) return;
    add_typical_values(step, false);
    sum_over_missing(step, true);
  }

  void ratio_product(const HalfStep<T>& step) {
    Ops::ratio_product(step);
    add_typical_values(step, true);
    if (has_missing_) sum_over_missing(step, false);
  }

  void sweep_free(const HalfStep<T>& step, int sweeps) {
    // On short rows the exact sweep is cheap. With most entries missing, or few known, filling converges
    // slowly.
    constexpr Index kLeastFilledLength = 128;
    constexpr double kMostFilledShare = 0.3;
    if (has_missing_) {
      const bool is_exact = step.b.length < larger(kLeastFilledLength, 4 * step.rank) ||
                            missing_share_ > kMostFilledShare || shrinkage_ > 1;
      T* const gram_rows = gram_rows_ + step.first_slot * step.rank * scratch_.width;
      gather_rows(*this, step.gram, step.slots, gram_rows);
      fill(step, gram_rows, is_exact);
      if (is_exact) return;
    }
    Ops::sweep_free(step, sweeps);
  }

  /// `step` is the one that updates W.
  std::vector<SlotFit> slot_fits(const HalfStep<T>& step) {
    std::vector<SlotFit> result = Ops::slot_fits(step);
    if (shrinkage_ == 0) return result;
    for_each_row(step, MeasureDepartures<T>{step, missing_.rows(kW), scratch_of(step), scale_.loss,
                                            departures_.get()});
    std::vector<double> departures(step.slots * step.a.length);
    this->download(departures.data(), departures_.get(), std::ssize(departures));
    for (SlotFit& fit_of_slot : result) {
      const auto first = departures.begin() + fit_of_slot.slot * step.a.length;
      fit_of_slot.misfit = scale_.with_term(fit_of_slot.misfit,
                                            shrinkage_ * std::accumulate(first, first + step.a.length, 0.0));
    }
    std::ranges::sort(result, RanksHigher{});
    return result;
  }

 private:
  static constexpr Index kScratches = 2 + RowWithMissing<SoloTeam, T>::kTogether;

  static Index slot_entries(const Problem& problem) {
    return kScratches * row_entries<T>(problem) + problem.rank * row_width<T>(problem.rank);
  }

  [[nodiscard]] T left_out() const { return static_cast<T>(1 - shrinkage_); }

  [[nodiscard]] RowScratch<T> scratch_of(const HalfStep<T>& step) const {
    return scratch_.from_slot(step.first_slot, row_entries_, kScratches - 2);
  }

  void add_typical_values(const HalfStep<T>& step, bool over_fit) {
    if (shrinkage_ == 0) return;
    for_each_row(step, SparseProduct<T>{step, missing_.rows(step.a.side), scratch_of(step), over_fit,
                                        static_cast<T>(shrinkage_)});
  }

  void fill(const HalfStep<T>& step, const T* gram_rows, bool is_exact) {
    for_each_row(step, FillMissing<T>{step, missing_.rows(step.a.side), scratch_of(step), gram_rows, is_exact,
                                      left_out()});
  }

  void sum_over_missing(const HalfStep<T>& step, bool weighs_by_fit) {
    for_each_row(step, SumOverMissing<T>{step, missing_.rows(step.a.side), scratch_of(step), weighs_by_fit,
                                         left_out()});
  }

  template <class Task>
  void for_each_row(const HalfStep<T>& step, const Task& task) {
    gather_rows(*this, step.b, step.slots, scratch_of(step).b);
    this->for_each_vector(step.slots * step.a.length, step.rank, task);
  }

  bool has_missing_;
  double missing_share_;
  Solver solver_;
  double shrinkage_;
  FitScale scale_;
  Index row_entries_;
  Held missing_;
  typename Ops::template Buffer<T> rows_;
  typename Ops::template Buffer<double> departures_;
  RowScratch<T> scratch_;
  T* gram_rows_ = nullptr;
};

}  // namespace snmf::kernels
