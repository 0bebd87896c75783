// The host's side of a sieve (see kernels/sieve.hpp): its making from a tally, and the way back for its
// counts.
#pragma once

#include "host/uniqueness/restart_tally.hpp"
#include "kernels/sieve.hpp"

namespace snmf {

class TallySieve {
 public:
  /// The tally must already hold kernels::kFirstRestarts.
  TallySieve(const RestartTally& tally, const SortingRules& rules);

  [[nodiscard]] const kernels::Sieve& sieve() const { return sieve_; }
  /// Whether the tally, as it is now, would still put each restart that the sieve counts in the same place.
  [[nodiscard]] bool holds_for(const RestartTally& tally) const;
  /// The counts must be of restarts that came while it held.
  void add_counts(const kernels::SieveCounts& counts, RestartTally& tally) const;

 private:
  /// The group behind an anchor.
  struct Origin {
    std::size_t place;
    /// A contender is known by this restart.
    Index best_restart;
  };
  [[nodiscard]] bool is_displaced(std::size_t anchor, const RestartTally& tally) const;

  kernels::Sieve sieve_;
  std::vector<Origin> origins_;
  /// It holds while the tally's lowest error is at least this.
  double least_error_;
};

}  // namespace snmf
