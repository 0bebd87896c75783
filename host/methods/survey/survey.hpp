// How well one rank and sparseness predicts entries that it has not seen, and how far its restarts agree.
#pragma once

#include <string>

#include "host/methods/survey/consensus.hpp"
#include "host/uniqueness/measured.hpp"
#include "snmf/factorize.hpp"

namespace snmf {

struct Surveyed {
  /// The misfit of each fold's predictions.
  std::vector<double> folds;
  /// A held-out misfit up to this counts as exact: it is only rounding, or due to stopping at max_iter.
  double exact_misfit = 0;
  /// The mean cosine between components fitted to two halves of the samples, with the data's average removed:
  /// near 1 for real parts, and near 0 for noise. NaN if the samples cannot be halved, and at rank 1.
  double split_half = NAN;
  /// The mean cosine between matched components of two restarts.
  Measured stability;
  /// The error of the best restart on all the data.
  double relative_error = 0;
  Index unconverged = 0;
  Consensus consensus;

  [[nodiscard]] Measured held_out() const { return measured(folds); }
};

struct Candidate {
  Options options;
  Surveyed result;
};

/// Throws InputError if the survey of this candidate would not fit. Returns the plan of its held-out fits.
Plan plan_survey(const DataSize& size, const Options& options);

/// `x` is dense. Each fold holds out another tenth of its entries, the same for every candidate. Progress
/// counts steps of about equal length as its restarts.
Surveyed survey(const MatrixView& x, const Options& given, Index folds, const Monitor& outer);

struct Recommendation {
  /// Index of the lowest-rank candidate that predicts not clearly worse than the best. Ties go to the most
  /// stable.
  std::size_t candidate = 0;
  /// Whether the evidence singles out that candidate.
  bool is_clear = false;
  std::string statement;
};

Recommendation recommend(const std::vector<Candidate>& candidates);

/// Such as "rank 4 with s_W 0.5".
std::string describe(const Options& candidate, bool with_rank = true);

}  // namespace snmf
