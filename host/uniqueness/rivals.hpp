// The second solutions that a verdict has found: the one that it shows, and which components all of them
// have.
#pragma once

#include "host/uniqueness/referee.hpp"

namespace snmf {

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
