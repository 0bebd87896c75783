// Whether a restart is a rival to the solution, and which components all the rivals share.
#pragma once

#include "host/solve/solution.hpp"

namespace snmf {

/// Fewer samples give no standard error worth the name.
inline constexpr Index kLeastSamplesForNoise = 5;

struct Comparison {
  enum Outcome {
    kAgreeing,
    /// Elsewhere, at the same error.
    kTie,
    kWithinNoise,
    kWorse,
    /// Elsewhere and about as good, with too few samples to say more.
    kUndecided
  };
  Outcome outcome = kWorse;
  Match pairing;
  /// As a share of the solution's.
  double extra_loss = 0;
  /// See Witness::t.
  std::optional<double> t;
};

/// Compares a converged restart with an inexact solution. It needs no polishing, so it serves any size, loss
/// or storage.
class Referee {
 public:
  struct Rounding {
    /// Misfits that are this close tie.
    double tie;
    /// Those up to this are all as good as exact.
    double exact;
  };

  /// The first three must outlive it.
  Referee(const Factors& solution, const kernels::ScaledData& data, const kernels::Problem& problem,
          RivalThresholds thresholds, Rounding rounding);

  /// `misfit` need only be the device's.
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
};

class Rivals {
 public:
  /// The first two must outlive it.
  Rivals(const kernels::ScaledData& data, const kernels::Problem& problem, double cosine);

  /// `comparison` is a tie, or within the noise. `restarts` is how many ended there.
  void add(const Factors& factors, const Comparison& comparison, const char* source, Index restarts);

  [[nodiscard]] bool has_tie() const { return witness_ && shown_.outcome == Comparison::kTie; }
  [[nodiscard]] bool empty() const { return !witness_; }

  /// Makes the verdict kNotUnique. There is a rival, and the restarts have been counted.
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
