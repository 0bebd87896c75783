// The verdict on a solution for which no second one was found, and what qualifies any verdict.
#pragma once

#include "snmf/verdict.hpp"

namespace snmf {

/// What is known besides the tests and counts in the Verdict itself.
struct Evidence {
  Index rank = 0;
  Index restarts = 0;
  /// How many starts reached the solution. Planted factors count as one.
  Index starts_at_solution = 0;
  std::optional<std::string> theorem;
  /// The part of the model that no theorem covers, if there is one.
  std::optional<std::string> uncovered;
  bool is_exact = false;
  bool has_missing = false;
  bool data_has_rank = true;
  /// WH has less than the requested rank, although the data has that rank.
  bool has_collapsed = false;
  /// Some features or samples are not fitted on their own scale.
  bool has_unfitted_small_lines = false;
  /// Other factors have the product, but rounding decides whether they have the sparseness.
  bool has_near_witness = false;
  /// A restart may be a rival, but there are too few samples to tell.
  bool is_undecided = false;
  /// How far other factors of the same product lie, if the fit is not polished and they are too alike to be a
  /// rival.
  std::optional<double> unpolished_freedom;
};

/// Sets the verdict's uniqueness, scope and reason. Returns false if something stands in the way of any
/// claim.
bool conclude(const Evidence& evidence, Verdict& verdict);

/// Adds to the reason what would otherwise seem to contradict it: a sparseness that the data rejects, and
/// vectors that move although there is no witness.
void qualify_reason(Verdict& verdict);

}  // namespace snmf
