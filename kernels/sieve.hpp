// A sieve counts finished restarts on their device, so that only those which may show something new come
// back.
//
// It is a picture of a tally (host/uniqueness/restart_tally.hpp). It counts a restart only if sorting that
// restart on the host would change nothing but a count. When in doubt, it leaves the restart unmatched.
#pragma once

#include <array>
#include <vector>

#include "kernels/problem.hpp"

namespace snmf::kernels {

/// No restart further than this from a solution is counted toward it without a polish of its own.
inline constexpr double kLargestBasin = 0.1;

/// Polishing budgets: for possibly new solutions, for restarts near a known one, and for clearly worse fits.
/// They are separate so that the common kinds cannot use up the budget for a rare new solution.
enum PolishBudget { kNovel, kInBasin, kWorse, kPolishBudgets };

SNMF_HOST_AND_DEVICE PolishBudget budget_for(bool is_in_basin, bool is_worse) {
  if (is_in_basin) return kInBasin;
  return is_worse ? kWorse : kNovel;
}

/// Relative errors are summed as whole multiples of this, so that their order cannot matter. A double holds
/// the sum of a study's block exactly.
inline constexpr double kErrorUnit = 0x1p-36;

SNMF_HOST_AND_DEVICE double in_error_units(double error) { return rint(error / kErrorUnit); }

/// A limit on the misfit that falls with the best fit. It stays in this range for as long as a sieve is used.
struct FallingLimit {
  double least = 0;
  double most = 0;

  [[nodiscard]] SNMF_HOST_AND_DEVICE bool leaves_open(double misfit) const {
    return misfit > least && misfit <= most;
  }
};

/// A solution toward which restarts are counted.
struct Anchor {
  bool is_settled = false;
  /// A converged restart within this distance belongs to it.
  double radius = 0;
  /// A restart below this misfit would be a settled anchor's best, and does not belong to any other anchor.
  double least_misfit = 0;
};

struct SieveRules {
  /// Without this, restarts are not sorted into solutions.
  bool compares = false;
  /// A restart below one of these misfits would be the best, the best unexamined one, or a new contender.
  double best_misfit = 0;
  double lowest_unexamined = 0;
  double contends_below = 0;
  /// Above the first a restart is clearly worse. Up to the second, a converged one may be a rival.
  FallingLimit worse;
  FallingLimit rival;
  /// By PolishBudget: whether any of it is left.
  bool may_polish[kPolishBudgets]{};
  /// Negative if there are no planted factors.
  double recovery_tolerance = -1;
};

struct Sieve {
  SieveRules rules;
  std::vector<Anchor> anchors;
  /// The factors of each anchor, and then the planted ones.
  std::vector<Factors> solutions;
};

/// Places in SieveCounts. All but kUnmatched concern only the restarts that the sieve counted.
struct SieveBin {
  enum : int {
    kUnmatched,
    kRecovered,
    kIterations,
    kErrorUnits,
    // A counted restart is in one of the following.
    kFailed,
    kUncompared,
    kWorse,
    kUnconverged,
    kUnexamined,
    kFirstAnchor
  };
};
/// The type is the one that CUDA adds atomically.
using SieveCount = unsigned long long;
using SieveCounts = std::vector<SieveCount>;

struct UnmatchedRestart {
  Index slot = 0;
  RestartRecord record;
  Factors factors;
};

struct Sifted {
  Index slots = 0;
  SieveCounts counts;
  /// In the order of their slots.
  std::vector<UnmatchedRestart> unmatched;
};

/// Finished restarts that lie on a device.
class Sifter {
 public:
  virtual ~Sifter() = default;
  /// Sifts `most` slots from `first`, or fewer if they hold too many unmatched restarts.
  [[nodiscard]] virtual Sifted sift(const Sieve& sieve, Index first, Index most) const = 0;
  /// The counts alone, for exactly these slots.
  [[nodiscard]] virtual SieveCounts count(const Sieve& sieve, Index first, Index slots) const = 0;
};

}  // namespace snmf::kernels
