// Whether a factorization is unique, up to the order and scale of its components, and the evidence.
#pragma once

#include <cmath>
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
  /// "restart", "near_restart", "feasible_direction", "swap", "null_space" or "symmetry".
  std::string source;
  /// For a rival within the noise: the mean of its extra loss over the samples, in standard errors.
  std::optional<double> t = std::nullopt;
};

/// Whether a component is in every fit that was found to be as good. It follows from the ComponentVerdict.
struct ComponentSupport {
  /// The cosine of the widest turn of its two vectors.
  double lowest_cosine = 1;
  /// Whether neither of them moves.
  bool is_shared = true;
  /// How many of the rival restarts contain the component.
  Index rivals_with_it = 0;
};

/// kMoves: a fit that is as good turns the vector by more than Verdict::threshold_degrees. kIdentified: no
/// such fit was found, and every factorization of WH is proved to have the vector. kOpen: neither was shown.
enum class Identity { kIdentified, kMoves, kOpen };

struct VectorVerdict {
  Identity identity = Identity::kOpen;
  /// The widest angle that was seen between it and the nearest vector of a fit that is as good, exactly or
  /// within the noise. It may be able to turn further. NaN if it was not measured, or if the data rejects the
  /// sparseness.
  double degrees = NAN;
};

/// How a column of W fared in fits to other draws of the samples.
struct BootstrapOutcome {
  /// The share of draws in which its match reached RivalThresholds::cosine.
  double share = 0;
  /// The angle to its match: the median, and the 95th percentile.
  double degrees = 0;
  double degrees_95 = 0;
};

struct ComponentVerdict {
  /// Its part of the sum of WH.
  double share = 0;
  VectorVerdict w;
  VectorVerdict h;
  std::optional<BootstrapOutcome> bootstrap = std::nullopt;
  /// The share of the other restarts, among the first 16, that have both vectors to within
  /// Verdict::threshold_degrees. Absent if there are none.
  std::optional<double> found_again = std::nullopt;
};

struct BandOptions {
  bool are_wanted = false;
  /// Entries may fall to minus this share of their vector's mean, from 0 to 1.
  double slack = 0;
};

/// The least and the greatest value of each entry, with each row of H at its given sum.
struct Ranges {
  Matrix w_low;
  Matrix w_high;
  Matrix h_low;
  Matrix h_high;
};

/// Over the solutions with the same product in which each row of H is nearest to its own given row.
struct Bands {
  double slack = 0;
  /// Some solution reaches each of these values.
  Ranges witnessed = {};
  /// No solution leaves these. Absent above rank 4, unless the factors are unique and there is no slack.
  std::optional<Ranges> proved = std::nullopt;
  /// Whether it is proved that every solution's rows are each nearest to their own. If not, components may
  /// mix.
  bool are_separated = false;
  /// For an inexact fit: what was seen in fits with other products that are as good within the noise.
  std::optional<Ranges> within_noise = std::nullopt;
  /// Up to rank 8, the solutions behind `witnessed`: each is Q times H's rows at sum 1.
  std::vector<Matrix> mixings = {};
};

/// The sparseness of a factor's vectors.
struct SparsenessRange {
  double least = 0;
  double mean = 0;
  double most = 0;
};

/// An imposed sparseness, tested against the data by a free fit that starts from the solution.
struct SparsenessTest {
  /// Whether `cost` is at most `allowed_cost`. If the free fit is exact: whether the solution is exact too.
  bool fits_data = false;
  /// The share by which the loss exceeds the free fit's. Absent if the free fit is exact.
  std::optional<double> cost = std::nullopt;
  /// The share that noise would explain.
  double allowed_cost = 0;
  /// The free fit's sparseness, for each factor that was held. Absent if the solution is exact.
  std::optional<SparsenessRange> free_w = std::nullopt;
  std::optional<SparsenessRange> free_h = std::nullopt;
  /// What the free fit took.
  Index iterations = 0;
  /// The cost and the free fit's sparseness, in words.
  std::string finding = {};
};

struct Verdict {
  Uniqueness uniqueness = Uniqueness::kInconclusive;
  Scope scope = Scope::kData;
  /// The theorem or evidence behind the verdict, or why none could be reached. If the data rejects the
  /// sparseness, it says that first.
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

  /// As JSON: the proof of kUnique, or else of the vectors that are identified. Empty if there is none.
  std::string certificate;
  /// For kUnique: no factorization of WH is further from this one.
  std::optional<double> proved_radius;
  std::vector<ComponentVerdict> by_component;
  /// If the angles cover fits within the noise: the share by which their loss may exceed this fit's.
  std::optional<double> noise_loss_share;
  std::optional<Bands> bands;
  /// Absent if no sparseness was imposed, or it could not be tested.
  std::optional<SparsenessTest> sparseness;
  /// A vector moves if it turns by more than this: the angle of RivalThresholds::cosine, or of kSameSolution
  /// if the fit is exact.
  double threshold_degrees = 0;

  /// If so, the rest of the verdict is about the best fit of that sparseness, and not about the data's
  /// sources.
  [[nodiscard]] bool rejects_sparseness() const { return sparseness && !sparseness->fits_data; }
};

}  // namespace snmf
