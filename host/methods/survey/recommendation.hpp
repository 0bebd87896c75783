#pragma once

#include <string>

#include "host/methods/survey/survey.hpp"

namespace snmf {

struct Recommendation {
  /// The lowest rank that predicts not clearly worse than any, and of those the most stable.
  std::size_t candidate = 0;
  /// Otherwise the evidence does not single it out.
  bool is_clear = false;
  std::string statement;
};

Recommendation recommend(const std::vector<Candidate>& candidates);

/// Such as "rank 4 with s_W 0.5".
std::string describe(const Options& candidate, bool with_rank = true);

}  // namespace snmf
