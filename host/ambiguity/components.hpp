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

  void add_rival(const Factors& solution, const Factors& rival, bool is_tie, Index restarts) override;
  void add_sampled(const Factors& solution, const Factors& other, Index restarts) override;
  std::optional<Factors> furthest_with_one_product(const Factors& solution) override;

  /// Completes the judgement's verdict, which has its test of the sparseness by now. `w` and `h` are its
  /// solution as the user gets it. `draws` is empty, or has the bootstrap's outcome for each component.
  void conclude(Judgement& judgement, const MatrixView& w, const MatrixView& h,
                const std::vector<BootstrapOutcome>& draws = {});

 private:
  /// Restarts that ended at one place, and the angles to it.
  struct Ending {
    Angles angles;
    Index restarts;
  };
  /// How many of the restarts have both vectors of the component.
  static Index restarts_with(const std::vector<Ending>& endings, Index k, double threshold_degrees);

  void begin(const Factors& solution);
  /// Calls f(group, its feasible set, an explorer of that), with an equal share of the operations for each.
  /// Several threads call it at once.
  template <class F>
  void for_each_group(double slack, Index most_together, double operations, F f);
  void add_within_noise(const Factors& fit);
  void push_vectors(Judgement& judgement);
  /// Takes in a solution with the same product that differs only in this group. Needs the caller's lock.
  void add_mixed(const ComponentGroup& group, const Factors& part);
  [[nodiscard]] VectorVerdict verdict_on(kernels::Side side, Index k, const Judgement& judgement) const;
  void give_answers(Judgement& judgement, const std::vector<double>& shares,
                    const std::vector<BootstrapOutcome>& draws);
  Bands bands_of(Judgement& judgement, const std::array<MatrixView, 2>& saved);

  const kernels::ScaledData& data_;
  const kernels::Problem& problem_;
  double rival_cosine_;
  BandOptions band_options_;
  int threads_;
  /// With H's rows at sum 1, unless a component is dead.
  Factors solution_;
  Factors unit_solution_;
  bool has_dead_component_ = false;
  /// Over every fit that was found to be as good.
  Angles widest_;
  /// Whether an angle of 0 is a measurement: with the same product, and with other products.
  bool has_explored_ = false;
  bool has_other_fits_ = false;
  std::vector<Ending> rivals_;
  std::vector<Ending> sampled_;
  /// The first few tied solutions, for the explorer to start from.
  std::vector<Factors> starts_;
  /// Only if bands are wanted.
  std::optional<Envelope> within_noise_;
};

}  // namespace snmf
