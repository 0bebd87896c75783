// A back end's operations (see wave.hpp), with those that read X replaced when it is sparse.
#pragma once

#include <algorithm>
#include <vector>

#include "kernels/solvers/held_rows.hpp"
#include "kernels/solvers/slot_fits.hpp"
#include "kernels/solvers/sparse_rows.hpp"

namespace snmf::kernels {

template <class Ops>
class DenseOrSparse : public Ops {
  using T = typename Ops::Number;
  using Held = HeldRows<Ops, T>;

 public:
  template <class U>
  using Buffer = typename Ops::template Buffer<U>;
  static double fixed_bytes(const Problem& problem) {
    if (problem.nonzeros == 0) return Ops::fixed_bytes(problem);
    return Ops::fixed_bytes(problem) + Held::bytes(problem.shape, problem.nonzeros);
  }
  static double slot_bytes(const Problem& problem) {
    if (problem.nonzeros == 0) return Ops::slot_bytes(problem);
    return Ops::slot_bytes(problem) + kScratches * static_cast<double>(row_entries<T>(problem)) * sizeof(T) +
           static_cast<double>(problem.shape.rows + problem.rank) * sizeof(FitSums);
  }

  template <class... DeviceArguments>
  DenseOrSparse(const Problem& problem, const ScaledData& data, Index slots, DeviceArguments&... device)
      : Ops(problem, data, slots, device...),
        is_sparse_(data.x.sparse() != nullptr),
        scale_(data.fit_scale(problem.loss)),
        row_entries_(row_entries<T>(problem)) {
    if (!is_sparse_) return;
    x_ = Held(*this, *data.x.sparse(), data.exponent);
    const Index entries = slots * row_entries_;
    rows_ = this->template allocate<T>(kScratches * entries);
    scratch_ = {row_width<T>(problem.rank), rows_.get(), rows_.get() + entries, rows_.get() + 2 * entries};
    partials_ = this->template allocate<FitSums>(slots * (problem.shape.rows + problem.rank));
    slot_fits_ = this->template allocate<SlotFit>(slots);
  }

  void data_product(const HalfStep<T>& step) {
    is_sparse_ ? sparse_product(step, false) : Ops::data_product(step);
  }
  void ratio_product(const HalfStep<T>& step) {
    is_sparse_ ? sparse_product(step, true) : Ops::ratio_product(step);
  }

  /// `step` is the one that updates W.
  std::vector<SlotFit> slot_fits(const HalfStep<T>& step) {
    if (!is_sparse_) return Ops::slot_fits(step);
    const Index parts = step.a.length + step.rank;
    gather_rows(*this, step.b, step.slots, scratch_.b);
    this->for_each_vector(step.slots * step.a.length, step.rank,
                          MeasureSparseRow<T>{step, x_.rows(kW), scratch_, scale_.loss, partials_.get()});
    this->for_each_vector(step.vectors(), larger(step.a.length, step.b.length),
                          MeasureComponent<T>{step, partials_.get()});
    this->for_each_item(step.slots, parts,
                        JudgeSlot<T>{step, partials_.get(), parts, scale_, slot_fits_.get()});
    std::vector<SlotFit> result(step.slots);
    this->download(result.data(), slot_fits_.get(), step.slots);
    std::ranges::sort(result, RanksHigher{});
    return result;
  }

 private:
  static constexpr Index kScratches = 3;

  void sparse_product(const HalfStep<T>& step, bool over_fit) {
    const RowScratch<T> scratch = scratch_.from_slot(step.first_slot, row_entries_);
    gather_rows(*this, step.b, step.slots, scratch.b);
    this->for_each_vector(step.slots * step.a.length, step.rank,
                          SparseProduct<T>{step, x_.rows(step.a.side), scratch, over_fit},
                          1 + x_.rows(kW).nonzeros / step.a.length);
  }

  bool is_sparse_;
  FitScale scale_;
  Index row_entries_;
  Held x_;
  Buffer<T> rows_;
  RowScratch<T> scratch_;
  Buffer<FitSums> partials_;
  Buffer<SlotFit> slot_fits_;
};

}  // namespace snmf::kernels
