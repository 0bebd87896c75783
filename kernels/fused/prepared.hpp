// What comes before and after the iterations of a fused restart, whatever its form (see fused_form.hpp): X in
// the working precision, the start, and the norms at the end. Each is one launch for a whole batch.
#pragma once

#include "kernels/fused/job.hpp"
#include "kernels/fused/shares.hpp"
#include "kernels/fused/team_layout.hpp"
#include "kernels/math/momentum.hpp"
#include "kernels/math/penalty.hpp"
#include "kernels/math/solo_team.hpp"

namespace snmf::kernels {

struct MatrixSums {
  /// Of the positive entries.
  double sum;
  double squares;
};

/// Writes a column-major X as `layout` has it, into memory that holds zeros.
template <class T>
SNMF_HOST_AND_DEVICE MatrixSums lay_out_matrix(const double* x, const TeamLayout& layout, T* out) {
  const Banded<T> by_rows = layout.matrix(out, kW);
  const Banded<T> by_columns = layout.matrix(out, kH);
  MatrixSums sums{0, 0};
  for (int column = 0; column < layout.sizes.columns; ++column) {
    for (int row = 0; row < layout.sizes.rows; ++row) {
      const double entry = *x++;
      by_rows.at(row, column) = by_columns.at(column, row) = static_cast<T>(entry);
      sums.sum += larger(0.0, entry);
      sums.squares += entry * entry;
    }
  }
  return sums;
}

template <class T>
struct PreparedJob : FusedJob<T> {
  TeamLayout team;
  /// By matrix.
  T* laid_out;
  MatrixSums* sums;

  [[nodiscard]] SNMF_HOST_AND_DEVICE Index matrix_count() const { return this->slots / this->restarts; }
  [[nodiscard]] SNMF_HOST_AND_DEVICE int sweeps(int side) const {
    return sweeps_for(this->layout.rank, this->layout.length(1 - side),
                      this->unit_l1(side) != nullptr || holds_unit_norms(this->scale, side),
                      this->has_momentum());
  }
  [[nodiscard]] SNMF_MATH Index matrix_of(Index slot) const { return slot / this->restarts; }
  [[nodiscard]] SNMF_MATH Index restart_of(Index slot) const {
    return this->first_restart + slot % this->restarts;
  }
  [[nodiscard]] SNMF_MATH T* x_of(Index slot) const {
    return laid_out + matrix_of(slot) * team.matrix_entries();
  }
  [[nodiscard]] SNMF_MATH PenalisedVector<T> penalised(T* entries, int side) const {
    return {entries, this->layout.length(side), this->penalties[side]};
  }
  [[nodiscard]] SNMF_MATH DrawKey key_of(Index slot) const {
    return {this->seed, static_cast<std::uint64_t>(this->first_instance + matrix_of(slot)),
            static_cast<std::uint64_t>(restart_of(slot)), 0, 0};
  }
};

/// The key of one of a restart's vectors.
SNMF_MATH DrawKey key_of_vector(DrawKey restart, int side, int k, int attempt) {
  return {restart.seed, restart.instance, restart.restart, static_cast<std::uint64_t>(2 * k + side),
          static_cast<std::uint64_t>(attempt)};
}

/// The checks of one restart.
class RestartChecks {
 public:
  /// Returns the iterations before the first.
  template <class T>
  SNMF_MATH Index begin(const PreparedJob<T>& job, Index slot) {
    convergence_ = {};
    data_squares_ = job.sums[job.matrix_of(slot)].squares;
    return due_ = job.stop.next_check(0);
  }

  /// Takes twice the objective, and returns the iterations before the next check. At 0, the restart has
  /// ended, and its record is written.
  template <class T>
  SNMF_MATH Index take(const PreparedJob<T>& job, Index slot, double residual_squares) {
    const Index iterations = due_;
    if (!convergence_.ends(iterations, sqrt(residual_squares / data_squares_), job.stop)) {
      due_ = job.stop.next_check(iterations);
    } else {
      job.records[slot] = convergence_.record(job.restart_of(slot), iterations, 0, job.stop);
    }
    return due_ - iterations;
  }

 private:
  Index due_ = 0;
  double data_squares_ = 0;
  Convergence convergence_;
};

template <class T>
struct LayOutMatrices {
  Shares<PreparedJob<T>> matrices;

  SNMF_MATH void operator()(Index number) const {
    const auto [job, matrix] = matrices[number];
    job->sums[matrix] = lay_out_matrix(job->matrices + matrix * job->layout.cells(), job->team,
                                       job->laid_out + matrix * job->team.matrix_entries());
  }
};

template <class T>
struct StartRestarts {
  Shares<PreparedJob<T>> slots;

  SNMF_MATH void operator()(Index number) const {
    const auto [job, slot] = slots[number];
    const FactorLayout layout = job->layout;
    const double sum = drawn_sum(job->sums[job->matrix_of(slot)].sum, layout.rank);
    const DrawKey key = job->key_of(slot);
    for (int side = kW; side <= kH; ++side) {
      const double* const unit_l1 = job->unit_l1(side);
      for (int k = 0; k < layout.rank; ++k) {
        start_vector(SoloTeam{}, job->factors_of(slot) + layout.vector(side, k), layout.length(side),
                     unit_l1 == nullptr ? 0 : unit_l1[k], slot >= job->given, key_of_vector(key, side, k, 0),
                     sum);
      }
    }
    for (int k = 0; job->is_penalised() && k < layout.rank; ++k) suit_scale(*job, slot, k);
  }

 private:
  SNMF_MATH static void suit_scale(const PreparedJob<T>& job, Index slot, int k) {
    const int held = job.scale == Scale::kUnitW ? kW : kH;
    const PenalisedVector<T> a =
        job.penalised(job.factors_of(slot) + job.layout.vector(1 - held, k), 1 - held);
    const PenalisedVector<T> b = job.penalised(job.factors_of(slot) + job.layout.vector(held, k), held);
    if (job.scale == Scale::kPenalised) return balance_penalties(SoloTeam{}, a, b);
    normalize_partner(SoloTeam{}, a.entries, a.length, b.entries, b.length, 1,
                      key_of_vector(job.key_of(slot), held, k, 1));
  }
};

/// Writes a slot's inverse norms, counts its dead components, and takes the penalties out of its error.
template <class T>
struct MeasureComponents {
  Shares<PreparedJob<T>> slots;

  SNMF_MATH void operator()(Index number) const {
    const auto [job, slot] = slots[number];
    const FactorLayout layout = job->layout;
    Index dead = 0;
    double penalty = 0;
    for (int k = 0; k < layout.rank; ++k) {
      double weight = 1;
      for (int side = kW; side <= kH; ++side) {
        T* const vector = job->factors_of(slot) + layout.vector(side, k);
        const double norm = norm_of(SoloTeam{}, vector, layout.length(side));
        job->inverse_norms[(2 * slot + side) * layout.rank + k] = norm > 0 ? 1 / norm : 0;
        weight *= norm;
        if (job->is_penalised()) penalty += job->penalised(vector, side).terms(SoloTeam{}).total();
      }
      dead += is_dead<T>(weight) ? 1 : 0;
    }
    RestartRecord& record = job->records[slot];
    record.dead_components = dead;
    const double share = 2 * penalty / job->sums[job->matrix_of(slot)].squares;
    if (share > 0) record.relative_error = sqrt(larger(0.0, record.misfit * record.misfit - share));
  }
};

/// Runs every slot of these jobs. `iterate` takes the PreparedJobs, whose slots hold their starts, and leaves
/// the final factors and the records. Besides the memory operations and `for_each_item`, `Device` offers the
/// TeamShape for a problem's shape, as `team_shape<T>(sizes)`.
template <class Device, class T, class Iterate>
void solve_prepared(const Device& device, std::span<const FusedJob<T>> jobs, Iterate iterate) {
  std::vector<PreparedJob<T>> prepared;
  Index matrices = 0;
  Index entries = 0;
  for (const FusedJob<T>& job : jobs) {
    const TeamLayout layout(job.layout, job.solver, job.has_momentum(),
                            Device::template team_shape<T>(job.layout));
    const Index count = prepared.emplace_back(PreparedJob<T>{job, layout, nullptr, nullptr}).matrix_count();
    matrices += count;
    entries += count * layout.matrix_entries();
  }
  const auto laid_out = device.template allocate<T>(entries);
  const auto sums = device.template allocate<MatrixSums>(matrices);
  entries = matrices = 0;
  for (PreparedJob<T>& job : prepared) {
    job.laid_out =
        laid_out.get() + std::exchange(entries, entries + job.matrix_count() * job.team.matrix_entries());
    job.sums = sums.get() + std::exchange(matrices, matrices + job.matrix_count());
  }

  const HeldShares by_matrix(device, prepared, [](const PreparedJob<T>& job) { return job.matrix_count(); });
  const HeldShares by_slot(device, prepared, [](const PreparedJob<T>& job) { return job.slots; });
  // In a product's multiply-adds. A start is drawn, and then projected in several passes.
  constexpr Index kStartCost = 256;
  constexpr Index kPassCost = 16;
  const FactorLayout typical = jobs.front().layout;
  device.for_each_item(matrices, kPassCost * typical.cells(), LayOutMatrices<T>{by_matrix.get()});
  device.for_each_item(by_slot.get().pieces, kStartCost * typical.entries(), StartRestarts<T>{by_slot.get()});
  iterate(prepared);
  device.for_each_item(by_slot.get().pieces, kPassCost * typical.entries(),
                       MeasureComponents<T>{by_slot.get()});
}

}  // namespace snmf::kernels
