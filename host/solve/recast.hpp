// Some fits are plain ones in other terms, and the solvers' quickest paths then take them. Restarts run, and
// are saved while under way, in those terms. They are compared, judged and returned in the user's.
#pragma once

#include "host/solve/some_samples.hpp"

namespace snmf {

/// Checkpoints hold these values.
enum class Recasting {
  kNone,
  /// A tall X is transposed, so that the blocks path takes its rows as samples.
  kTurned,
  /// Under least squares, a weight for each sample is the same as its column times the weight's root.
  kScaledSamples
};

Recasting recasting_for(const DataSize& size, const Options& options);

DataSize recast_size(Recasting how, DataSize size);
Options recast_options(Recasting how, Options options);

/// Takes factors from the user's terms into the solvers', and back. By default it changes nothing.
struct FactorMap {
  bool is_turned = false;
  std::vector<double> sample_scales = {};
  /// Where penalties give each factor a scale: the power of two that W gains, and H loses.
  int w_shift = 0;

  [[nodiscard]] bool is_identity() const { return !is_turned && sample_scales.empty(); }
  [[nodiscard]] kernels::Side into(kernels::Side side) const { return is_turned ? other_side(side) : side; }
  [[nodiscard]] kernels::Factors into(kernels::Factors factors) const;
  [[nodiscard]] kernels::Factors back(kernels::Factors factors) const;
};

/// A fit's matrix and options in the solvers' terms. The user's must outlive it.
class Recast {
 public:
  Recast(Recasting how, const DataView& x, const Options& options);
  Recast(const Recast&) = delete;
  Recast& operator=(const Recast&) = delete;

  [[nodiscard]] const DataView& x() const { return x_; }
  [[nodiscard]] const Options& options() const { return own_options_ ? *own_options_ : given_options_; }

  /// From the user's matrix in solver units, before it has a model.
  [[nodiscard]] kernels::ScaledData scaled(kernels::ScaledData given, int threads) const;
  /// Between the solver units of those two.
  [[nodiscard]] FactorMap factor_map(const kernels::ScaledData& given, const kernels::ScaledData& own) const;

 private:
  Recasting how_;
  const Options& given_options_;
  std::optional<Options> own_options_;
  std::optional<SomeSamples> scaled_;
  DataView x_;
};

}  // namespace snmf
