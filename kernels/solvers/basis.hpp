// A BasisUpdater, written once for every back end. Its slot has one sample, which stands for all of them.
#pragma once

#include "kernels/solvers/basis_tasks.hpp"
#include "kernels/solvers/lone_slot.hpp"

namespace snmf::kernels {

template <class DenseOps>
class BasisUpdaterOn final : public BasisUpdater, LoneSlot<DenseOps> {
  using Slot = LoneSlot<DenseOps>;
  using Slot::h_step_, Slot::w_step_, Slot::is_least_squares_, Slot::ops;
  using typename Slot::OwnHeld, typename Slot::T;

 public:
  template <class... DeviceArguments>
  BasisUpdaterOn(const Problem& problem, const ModelTerms& terms, DeviceArguments&... device)
      : Slot(problem, {.x = MatrixView(&kZero, problem.shape, 0, 0), .terms = terms}, device...),
        revives_(Basis::keeps_unit_size(problem)),
        entries_(ops().template allocate<T>(4 * w_step_.a.slot_stride)) {
    Stack<T> own = w_step_.a;
    own.data = entries_.get();
    basis_ = {own, own.from_slot(1), own.from_slot(2)};
    kl_missing_sums_ = own.from_slot(3);
    // The momentum is that of `trial`. A constrained update keeps its `previous` only to undo itself.
    w_step_.remembers_previous = false;
    if (!w_step_.ties_entries()) w_step_.previous = {};
    w_step_.b.penalty = {};
  }

  void load(const Basis& basis) override {
    upload_columns(ops(), basis.w.view(), basis_.w);
    upload_columns(ops(), basis.previous.view(), basis_.previous);
    upload_columns(ops(), basis.first.view(), basis_.first);
  }

  void save(Basis& basis) override {
    download_columns(ops(), basis_.w, basis.w);
    download_columns(ops(), basis_.previous, basis.previous);
  }

  Held trial(double weight) override {
    this->reset_state(w_step_, 0);
    for_each_column(ExtrapolateBasis<T>{w_step_, basis_, static_cast<T>(weight), revives_});
    if (!is_least_squares_ && w_step_.ties_entries()) this->restore_constraints(w_step_);
    return OwnHeld::copy_of(ops(), w_step_.a);
  }

  void update(const BlockSums& sums) override {
    constexpr int kSweeps = 6;
    HalfStep<T> step = w_step_;
    const bool is_kl = step.loss == Loss::kKl;
    if (is_kl && sums.rise) step.missing_sums = kl_missing_sums_;
    const auto form_sums = [&] {
      OwnHeld::copy_into(ops(), *sums.product, step.product);
      if (sums.gram) OwnHeld::copy_into(ops(), *sums.gram, is_kl ? step.b : step.gram);
      if (sums.rise) OwnHeld::copy_into(ops(), *sums.rise, is_kl ? step.missing_sums : step.rise);
    };
    if (is_least_squares_) {
      form_sums();
      // Even without a penalty, its pull keeps a column that no sample uses as it is.
      for_each_column(AddPenalty<T>{with_pull(step), step.product});
      coordinate_sweeps(ops(), step, kSweeps);
    } else {
      this->descend(step, form_sums);
    }
    ops().wait();
  }

  Matrix current() override { return fetched_columns(ops(), w_step_.a); }
  Matrix penalties() override { return this->penalties_of(w_step_); }

  double loss_by_sums() override { return measure_loss(ops(), w_step_, h_step_), this->total_score(); }

  void take(bool is_kept, const std::vector<double>& shifts) override {
    ops().upload(w_step_.scores, shifts.data(), w_step_.rank);
    for_each_column(TakeBasis<T>{w_step_, basis_, is_kept});
  }

 private:
  static constexpr double kZero = 0;

  static HalfStep<T> with_pull(HalfStep<T> step) { return step.scale = Scale::kPenalised, step; }

  template <class Task>
  void for_each_column(const Task& task) {
    ops().for_each_vector(w_step_.rank, w_step_.a.length, task);
  }

  bool revives_;
  typename DenseOps::template Buffer<T> entries_;
  BasisStacks<T> basis_;
  Stack<T> kl_missing_sums_;
};

}  // namespace snmf::kernels
