// Whether a restart is a rival to the solution, and which components all the rivals share.
#pragma once

#include "host/solve/solution.hpp"

namespace snmf {

/// With fewer samples, the standard error is too unreliable to use.
inline constexpr Index kLeastSamplesForNoise = 5;

struct Comparison {
  enum Outcome {
    kAgreeing,
    /// Different components, and the same error.
    kTie,
    kWithinNoise,
    kWorse,
    /// Different components and a similar error, with too few samples to tell more.
    kUndecided
  };
  Outcome outcome = kWorse;
  Match pairing;
  /// The increase in the loss, as a fraction of the solution's loss without its outliers.
  double extra_loss = 0;
  /// See Witness::t.
  std::optional<double> t;
};

/// Compares a converged restart with an inexact solution. It needs no polishing, so it serves any size, loss
/// or storage.
class RivalTest {
 public:
  struct Rounding {
    /// Misfits that are this close tie.
    double tie;
    /// Misfits up to this count as exact.
    double exact;
  };

  /// `solution`, `data` and `problem` must outlive the RivalTest.
  RivalTest(const Factors& solution, const kernels::ScaledData& data, const kernels::Problem& problem,
            RivalThresholds thresholds, Rounding rounding);

  /// `misfit` may be the device's approximate figure; it is recomputed where that matters.
  [[nodiscard]] Comparison compare(const Factors& other, double misfit) const;
  /// Whether a fit with this misfit can be no rival, whatever its components.
  [[nodiscard]] bool rules_out(double misfit) const;

 private:
  const Factors& solution_;
  const kernels::ScaledData& data_;
  const kernels::Problem& problem_;
  RivalThresholds thresholds_;
  Rounding rounding_;
  std::vector<double> losses_;
  double misfit_;
  /// See share_in_noise.
  double in_noise_;
};

class Rivals {
 public:
  /// `data` and `problem` must outlive this object.
  Rivals(const kernels::ScaledData& data, const kernels::Problem& problem, double cosine);

  /// `comparison` is a tie, or within the noise. `restarts` is how many ended there.
  void add(const Factors& factors, const Comparison& comparison, const char* source, Index restarts);

  [[nodiscard]] bool has_tie() const { return witness_ && shown_.outcome == Comparison::kTie; }
  [[nodiscard]] bool empty() const { return !witness_; }

  /// Makes the verdict kNotUnique. Requires a rival, and that the restarts have been counted.
  void conclude(Verdict& verdict) const;

 private:
  const kernels::ScaledData& data_;
  const kernels::Problem& problem_;
  double cosine_;
  std::vector<ComponentSupport> components_;
  std::optional<Witness> witness_;
  Comparison shown_;
};

}  // namespace snmf
