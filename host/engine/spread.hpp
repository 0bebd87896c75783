// One matrix's restarts, spread over GPUs and MPI ranks. They come back in their own order, to one tally, so
// the result does not depend on who ran them.
#pragma once

#include "host/core/network.hpp"
#include "host/solve/restarts.hpp"

namespace snmf {

/// The other processes of a job, as rank 0 sees them.
struct Peers {
  Network* network = nullptr;
  /// By rank: how many batches it runs at once.
  std::vector<int> runners;
  /// The smallest of any rank.
  Index wave_size = INT64_MAX;
};

/// The devices solve in threads of their own, so they go on while the caller analyses what they have
/// finished. This process has `runners_per_device` such threads.
std::unique_ptr<Restarts> spread_restarts(const Placement& placement, const kernels::ScaledData& data,
                                          const Peers& peers, int runners_per_device);

/// What rank 0 settles for all ranks. See JobState.
struct SharedChoices {
  bool refines = false;
  double shrinkage = 0;
  Path path = Path::kGeneral;
  /// Whether the samples are split, and not the restarts. Then no other rank scans the whole data for these.
  bool splits_samples = false;
  int exponent = 0;
  double sum = 0;
  double squares = 0;
  Precision precision = Precision::kFloat32;
  bool leaves_out_weightless = false;
  Recasting recasting = Recasting::kNone;
  bool has_missing = false;
  Index refined_restarts = 0;
};

void send_choices(Network& network, const Placement& placement, const kernels::ScaledData& data,
                  bool splits_samples);
/// For the other ranks: waits for rank 0. Absent if it has sent them away with no work.
std::optional<SharedChoices> await_choices(Network& network);
/// Then runs restarts until rank 0 calls Network::dismiss_others.
void serve_restarts(const Placement& placement, const kernels::ScaledData& data, Network& network);

}  // namespace snmf
