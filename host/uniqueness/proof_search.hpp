// Searches for a certificate of uniqueness. Each one that it returns has passed host/checker.
#pragma once

#include "host/checker/certificate.hpp"
#include "host/uniqueness/fan.hpp"
#include "host/uniqueness/structure.hpp"

namespace snmf {

struct Proof {
  checker::Certificate certificate;
  checker::Radii radii;
  /// The theorem, in words.
  std::string reason;
};

/// A proof counts up to this radius. The margin lets it hold for the factors as they are saved, too.
inline constexpr double kMostProvedRadius = 0.9 * kSameSolution;

inline constexpr Index kMostRankOfSingleVectors = 10;

class ProofSearch {
 public:
  /// The solution has full rank. It and its structure must outlive the search.
  ProofSearch(const Factors& solution, const kernels::UnitL1& unit_l1, const Structure& structure);

  /// By the rank, or by pure features or samples. These cost next to nothing.
  [[nodiscard]] std::optional<Proof> by_structure() const;
  /// By the fan, the rows, the pairs or scattered cones.
  std::optional<Proof> by_geometry();
  /// Of as many single vectors as it can.
  std::optional<Proof> of_single_vectors();
  /// For each constrained vector, the solutions that differ in it alone, to within rounding.
  std::vector<std::vector<Factors>> swaps();

  /// The proofs that were left unfinished, and why.
  [[nodiscard]] const std::vector<std::string>& skipped() const { return skipped_; }

 private:
  /// The geometry of one side's mixtures, and what has been found of it.
  struct Mixtures {
    kernels::Side side;
    Factors factors;
    Walls walls;
    /// The other side's lines, each of which lies in the hull of any solution's mixtures.
    Walls points;
    Matrix sphere;
    std::optional<Fan> fan = std::nullopt;
    /// By component. Each has its cut, but no fan until one is needed.
    std::optional<std::vector<std::optional<checker::VectorProof>>> cuts = std::nullopt;
  };

  [[nodiscard]] Mixtures mixtures_of(kernels::Side side) const;
  /// Of the sides that are held at one sparseness.
  std::vector<Mixtures>& spheres();
  [[nodiscard]] std::optional<Proof> checked(checker::Certificate certificate, std::string reason) const;
  void skip(const std::string& what);
  Fan fan_for(const FanRequest& request);
  const Fan& fan_of(Mixtures& mixtures);
  std::vector<std::optional<checker::VectorProof>>& cuts_of(Mixtures& mixtures);
  bool add_fan(const Mixtures& mixtures, checker::VectorProof& proof);
  std::vector<Factors> swaps_of(const Mixtures& mixtures, Index k);

  std::optional<Proof> by_fan(Mixtures& mixtures);
  std::optional<Proof> by_rows(Mixtures& mixtures);
  std::optional<Proof> by_pairs(const Mixtures& mixtures);
  std::optional<Proof> by_scattered_cones();

  const Factors& solution_;
  const Structure& structure_;
  Index rank_;
  checker::Held held_;
  std::optional<std::vector<Mixtures>> spheres_;
  double fan_operations_;
  double pair_operations_;
  std::vector<std::string> skipped_;
};

}  // namespace snmf
