// Predicts how long a job's solving takes on each device. Only the choice of a device and a dry run use the
// predictions, so no result depends on them otherwise.
#pragma once

#include <vector>

#include "host/solve/rates.hpp"

namespace snmf {

/// Batches of restarts of one problem.
struct Fits {
  kernels::Problem problem;
  /// kFused or kGeneral.
  Path path = Path::kGeneral;
  double batches = 1;
  /// In each batch. They can run side by side.
  double restarts = 1;
  /// The mean over the restarts.
  double iterations = 0;
  /// Whether X is in bytes, so that products by steps are sure to take it.
  bool has_bytes = false;
};

struct Workload {
  std::vector<Fits> fits;
  /// Whether all the batches can be under way at once, beside the host's work, as in a study.
  bool overlaps = false;
  /// Small pieces of work that either device can do, besides the fits.
  double other_operations = 0;
  /// Of one thread, for polishes and verdicts, which the host does whatever the device.
  double host_seconds = 0;
  /// How many cards the work can be spread over.
  Index most_gpus = 1;

  [[nodiscard]] bool needs_blas() const;
};

/// How many iterations a restart is likely to take. This is the model's weakest part.
double usual_iterations(const kernels::Problem& problem);

/// Adds a fit's restarts, `times` over. The options must have been checked.
void add_fit(Workload& workload, const DataSize& size, const Options& options, double times = 1);

/// The part of the machine that one process has.
struct Crew {
  int threads = 1;
  /// Under 1 if processes share a card.
  double cards = 1;
  /// That share the work.
  int processes = 1;
};

double seconds_on_cpu(const Workload& workload, const Rates& cpu, const Crew& crew);
/// Without start-up.
double seconds_on_cards(const Workload& workload, const Rates& card, const Rates& cpu, const Crew& crew);
/// For one card.
double start_seconds(const Workload& workload, const Rates& card);

/// How many restarts a wave may have before one of its kernels is long enough for a display's watchdog.
Index most_slots_in_a_launch(const kernels::Problem& problem, const kernels::CardPeaks& peaks);

}  // namespace snmf
