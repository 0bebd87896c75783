// Gives the verdict on each vector, and the bands, from a judgement and the second solutions behind it.
#pragma once

#include "host/ambiguity/explorer.hpp"
#include "host/ambiguity/movement.hpp"
#include "host/uniqueness/judge.hpp"

namespace snmf {

class ComponentAnalysis final : public ComponentProbe {
 public:
  /// `data` and `problem` must outlive it. `spare_bytes` bounds the threads' copies of the factors.
  ComponentAnalysis(const kernels::ScaledData& data, const kernels::Problem& problem, double rival_cosine,
                    BandOptions bands, double spare_bytes);

  void add_rival(const Factors& solution, const Factors& rival, bool is_tie) override;
  std::optional<Factors> furthest_with_one_product(const Factors& solution) override;

  /// Completes the judgement's verdict. `w` and `h` are its solution as the user gets it.
  void conclude(Judgement& judgement, const MatrixView& w, const MatrixView& h);

 private:
  void begin(const Factors& solution);
  /// Calls f(group, its feasible set, an explorer of that), with an equal share of the operations for each.
  /// Several threads call it at once.
  template <class F>
  void for_each_group(double slack, Index most_together, double operations, F f);
  void add_within_noise(const Factors& fit);
  void push_vectors(Judgement& judgement);
  [[nodiscard]] VectorVerdict verdict_on(kernels::Side side, Index k, const Judgement& judgement) const;
  Bands bands_of(Judgement& judgement, const std::array<MatrixView, 2>& saved);

  const kernels::ScaledData& data_;
  const kernels::Problem& problem_;
  double rival_angle_;
  BandOptions band_options_;
  int threads_;
  /// With H's rows at sum 1, unless a component is dead.
  Factors solution_;
  Factors unit_solution_;
  bool has_dead_component_ = false;
  /// Over the solutions that fit equally well, over the rivals within the noise, and over all that was seen.
  Angles tied_;
  Angles rivals_;
  Angles widest_;
  /// The first few tied solutions, for the explorer to start from.
  std::vector<Factors> starts_;
  /// Only if bands are wanted.
  std::optional<Envelope> within_noise_;
};

}  // namespace snmf
