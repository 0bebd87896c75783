// Whether a factorization is unique, up to the order and scale of its components, and the evidence.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "snmf/matrix.hpp"

namespace snmf {

/// Two solutions differ when a matched pair of unit vectors is further apart than this.
inline constexpr double kSameSolution = 1e-3;
/// Two solutions fit equally well when their relative errors are this close. A fit this close to 0 is exact.
inline constexpr double kSameFit = 1e-9;
/// Two products WH are the same when their relative difference is at most this.
inline constexpr double kSameProduct = 1e-12;
/// An entry is a zero when it is at most this share of the largest for the same feature or sample.
inline constexpr double kZeroEntry = 1e-9;
/// A singular value of WH counts toward its rank when it is more than this share of the largest.
inline constexpr double kRankTolerance = 1e-7;

/// When another restart is a rival: a fit with other components that the data cannot tell from the best.
struct RivalThresholds {
  /// The mean of its extra loss per sample is less than this many standard errors.
  double t = 2;
  /// Its loss is within this share of the best.
  double loss = 0.01;
  /// One of its components has a cosine below this with its match. With none below, the two fits agree.
  double cosine = 0.95;
};

enum class Uniqueness { kUnique, kLocallyUnique, kNotUnique, kNoAlternativeFound, kInconclusive };
/// What a verdict applies to. A proof about an inexact fit concerns WH, not the data. kWithinNoise occurs
/// only with kNotUnique: the witness's error is not exactly the solution's, but the data cannot tell them
/// apart.
enum class Scope { kData, kFittedProduct, kWithinNoise };
enum class LocalTest { kNotRun, kPassed, kFailed };

/// Where the restarts ended. Each is counted once.
struct RestartCounts {
  /// Reached the solution.
  Index agreeing = 0;
  /// Reached a different solution that fits as well, exactly or within the noise.
  Index rival = 0;
  /// Reached a worse fit.
  Index worse = 0;
  /// Had not converged.
  Index unconverged = 0;
  /// Ended elsewhere with a similar error, and were shown to be neither rivals nor worse.
  Index unexamined = 0;
  Index failed = 0;
};

/// A polished solution, and the restarts that led to it.
struct SolutionClass {
  enum class Kind { kBest, kRival, kWorse };
  Kind kind = Kind::kBest;
  double relative_error = 0;
  /// The distance from the solution that the verdict is about.
  double distance = 0;
  Index restarts = 0;
};

/// A second solution, checked in float64: as good a fit, feasible, and different.
struct Witness {
  /// Scaled like Result's, with its components in matching order.
  Matrix w;
  Matrix h;
  double relative_error = 0;
  double distance = 0;
  /// "restart", "near_restart", "feasible_direction", "null_space" or "symmetry".
  std::string source;
  /// For a rival within the noise: the mean of its extra loss over the samples, in standard errors.
  std::optional<double> t = std::nullopt;
};

/// Whether one component of the solution is in every fit that is as good.
struct ComponentSupport {
  /// The least cosine with its match in the witness and the rivals.
  double lowest_cosine = 1;
  /// Whether `lowest_cosine` reaches RivalThresholds::cosine.
  bool is_shared = true;
  /// How many of the rival restarts contain the component.
  Index rivals_with_it = 0;
};

struct Verdict {
  Uniqueness uniqueness = Uniqueness::kInconclusive;
  Scope scope = Scope::kData;
  /// The theorem or evidence behind the verdict, or why none could be reached.
  std::string reason;
  /// Present exactly for kNotUnique.
  std::optional<Witness> witness;

  /// Whether the solution was polished to convergence in float64.
  bool is_polished = false;
  /// The rank of WH. Absent, and the tests below not run, if the solution had not converged.
  std::optional<Index> numerical_rank;
  /// All of H's rows are parallel.
  bool is_degenerate = false;
  bool w_is_separable = false;
  bool h_is_separable = false;
  LocalTest local_test = LocalTest::kNotRun;

  RestartCounts restarts;
  /// The solution's own class first, then rivals, then worse fits, each by error.
  std::vector<SolutionClass> classes;
  /// For each component, its mean cosine with its match in other restarts. Empty if there are none.
  std::vector<double> stability;
  /// For each component. Empty unless the verdict is kNotUnique.
  std::vector<ComponentSupport> components;
  /// What was left undone to bound the cost.
  std::vector<std::string> skipped;
};

}  // namespace snmf
