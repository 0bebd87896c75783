// Plans a factorization (path, back end, memory), and scales its data for the solvers.
#pragma once

#include "host/core/scan.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/recast.hpp"
#include "host/solve/resolve.hpp"
#include "kernels/backend.hpp"
#include "snmf/factorize.hpp"

namespace snmf {

/// The problem in float64, with X in about the same memory.
kernels::Problem in_float64(kernels::Problem problem);

inline bool refines(const Options& options) { return options.refine && options.tol > 0; }
/// How many fused restarts are refined together, on the general path.
inline constexpr Index kFusedRefiningSlots = 16;

/// Roughly what the job's restarts cost. It sizes a study's blocks, on which results depend, so unlike
/// cost_model.hpp it knows nothing of the machine.
double expected_operations(Shape shape, const Options& options, Index nonzeros = 0, Index missing = 0);

/// A back end, and how the job fits on it.
struct Placement {
  const kernels::Backend* backend;
  Plan plan;
  kernels::Problem problem;
  /// The memory that the verdict may use, once the solver's has been freed.
  double spare_bytes = 0;
  /// The host's total memory during the verdict.
  double judged_bytes = 0;
  RivalThresholds rival = {};
  /// See Options::refine.
  bool refines = false;
  /// Whether refinement may try a rescaled start. False inside the fit that computes one.
  bool rescales = true;
  /// Whether it may take second-order steps. False for the rough fits that choose the shrinkage.
  bool takes_newton_steps = true;
  /// How many restarts run together on the general path: in the problem's precision, and in float64 to refine
  /// a job in float32.
  Index general_slots = 1;
  Index float64_slots = 1;
  /// If not kRandom, every restart starts from NndsvdStarts.
  Init init_of_all = Init::kRandom;
  /// Only the blocks path reads this, since it finds restart 0's start on a subsample.
  Init init_of_first = Init::kRandom;
  /// Whether the trace has iterations 1, 2, 4 and 8 too, which come before the first check.
  bool traces_start = false;
  /// More GPUs that the same plan fits.
  std::vector<const kernels::Backend*> others = {};
  GpuUse use = {};
  /// The problem is in these terms.
  Recasting recasting = Recasting::kNone;
  /// See Resolved.
  Index refined_restarts = INT64_MAX;

  /// A fused job's few restarts on the general path are too small for a GPU, and would make it load cuBLAS.
  [[nodiscard]] const kernels::Backend& general_backend() const {
    return plan.path == Path::kFused && plan.device == Device::kCuda ? *cpus().front() : *backend;
  }

  [[nodiscard]] std::vector<const kernels::Backend*> all_backends() const {
    std::vector all{backend};
    all.insert(all.end(), others.begin(), others.end());
    return all;
  }
};
/// Of these three, only the first takes the blocks path unasked.
Placement place(const DataSize& size, const Options& wanted);
Placement place_on(const kernels::Backend& backend, const DataSize& size, const Options& options);
/// With one plan that fits all the chosen devices.
Placement place_on(const Choice& choice, const DataSize& size, const Options& options);

/// For factorize_on. As `place`, but in the terms that suit the fit.
Placement place_fit(const DataSize& size, const Options& options);

/// Throws InputError unless Device::kAuto may give the fit to this GPU.
void require_room_on(const kernels::Backend& gpu, const DataSize& size, const Options& options);
/// Before the input loads: see plan_ahead. The plan may be the CPU's, whatever the device will be.
Plan plan_fit_ahead(const DataSize& size, const Options& options);

/// A sparse matrix of up to this many cells is compared and judged on a dense copy, and a larger one is not
/// polished.
inline constexpr double kMostCellsCopied = 1e6;
/// Past this size a polish could afford too few iterations, and would hold several copies of X.
inline constexpr double kMostCellsPolished = 1e7;

/// Checks X's entries, and finds its scale and its missing entries.
kernels::ScaledData scale_data(const DataView& x, int threads, bool keeps_negatives = true);
/// The same from a scan that has been checked.
kernels::ScaledData scale_data(const DataView& x, const EntryScan& scan);

/// The same for a fit with these options, in which an entry of no weight is missing.
kernels::ScaledData scale_weighted_data(const DataView& x, const Options& options, int threads);

/// The data's size, with its missing entries counted.
DataSize size_of(const kernels::ScaledData& data);

/// As scale_data, but with a given exponent and without checking the entries.
kernels::ScaledData scale_data_by(const DataView& x, int exponent, int threads);

}  // namespace snmf
