// The fused path's part of the back-end interface: planted matrices, batches of small restarts, and their
// ends.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "kernels/problem.hpp"

namespace snmf::kernels {

class Sifter;

/// On the fused path, this many of a matrix's first restarts are compared one by one on the host. A sieve is
/// made from what they show (see sieve.hpp).
inline constexpr Index kFirstRestarts = 256;

/// Finished restarts. The first few of a fused batch come to the host, and the others' factors only on
/// request.
class FinishedRestarts {
 public:
  virtual ~FinishedRestarts() = default;
  /// By slot. See FusedPart::most_fetched.
  [[nodiscard]] virtual std::span<const RestartRecord> records() const = 0;
  [[nodiscard]] virtual Factors factors(Index slot) const = 0;
  /// The misfit at each check. Empty on the fused path, which does not record it.
  [[nodiscard]] virtual std::vector<TracePoint> trace(Index /*slot*/) const { return {}; }
  /// What can count this slot and the later ones on their device. Null if its factors are on the host.
  [[nodiscard]] virtual const Sifter* sifter_from(Index /*slot*/) const { return nullptr; }
};

enum class Generator { kUniform, kSeparableW, kSeparableH, kSeparable, kDegenerate, kLognormal, kPeaks };
enum class Noise { kGaussian, kPoisson };

/// How a study draws its matrices. docs/studies.md defines each choice. Device code reads it.
struct Recipe {
  Shape shape;
  Index rank = 0;
  Generator generator = Generator::kUniform;
  /// By Side: the planted vectors' 1-norm at unit 2-norm, or 0 to leave them as drawn.
  double unit_l1[2]{};
  /// The noise's standard deviation over the root mean square of WH.
  double noise = 0;
  std::uint64_t seed = 0;
  /// By Side: how many of each vector's entries are made zero, or kAsProjected.
  Index zeros[2]{kAsProjected, kAsProjected};
  /// For kLognormal: between the logarithms of any two vectors.
  double correlation = 0;
  Noise noise_kind = Noise::kGaussian;
  /// If not null, this gives each instance's factors in place of the generator. Only the host calls it.
  const std::function<Factors(Index)>* given = nullptr;

  static constexpr Index kAsProjected = -1;
};

/// X, with its largest entry in [1, 2), and the factors that it was made from.
struct Instance {
  Matrix x;
  Factors planted;
};

inline constexpr Index kMostFusedRank = 16;
/// The fused solvers sum in the working precision, which is too inaccurate for longer vectors.
inline constexpr Index kMostFusedLength = 1024;
/// Past this, X falls out of a core's cache, so restarts do better to share their passes over it.
inline constexpr double kMostCachedCells = 1 << 16;

/// Matrices of one shape on a device.
class Matrices {
 public:
  virtual ~Matrices() = default;
  /// Only for matrices made by Backend::plant.
  [[nodiscard]] virtual Instance instance(Index index) const = 0;
  /// The fused path: runs the same restarts of every matrix to their ends, each in its FusedForm.
  /// Slots go matrix by matrix. The first few start from `given`, and the rest at random.
  [[nodiscard]] virtual std::unique_ptr<FinishedRestarts> solve(const Problem& problem, Index first_restart,
                                                                Index restarts,
                                                                std::span<const Factors> given) const = 0;
};

/// The same restarts of some matrices of one shape, as a part of a larger batch on the fused path.
struct FusedPart {
  /// Its `instance` is the first matrix.
  Problem problem;
  /// The matrices are planted by the recipe. If that is null, there is one, which is `data`.
  const Recipe* recipe = nullptr;
  const ScaledData* data = nullptr;
  Index instances = 1;
  Index first_restart = 0;
  Index restarts = 0;
  /// For every slot, or empty for random starts.
  std::vector<Factors> starts = {};
  /// How many of the first slots come to the host. The others stay on the device, records and all.
  Index most_fetched = INT64_MAX;
  /// As in ModelTerms.
  std::array<Penalty, 2> penalties = {};
};
struct SolvedPart {
  /// Empty unless they were planted.
  std::vector<Instance> instances;
  std::unique_ptr<FinishedRestarts> finished;
};

}  // namespace snmf::kernels
