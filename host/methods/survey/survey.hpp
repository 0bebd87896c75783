// How well one rank and sparseness predicts entries that it has not seen, and how far its restarts agree.
#pragma once

#include <array>
#include <string>

#include "host/methods/survey/consensus.hpp"
#include "host/solve/cost_model.hpp"
#include "host/solve/some_samples.hpp"
#include "host/uniqueness/measured.hpp"
#include "snmf/factorize.hpp"

namespace snmf {

struct Surveyed {
  /// The misfit of each fold's predictions.
  std::vector<double> folds;
  /// A held-out misfit up to this counts as exact: it is only rounding, or due to stopping at max_iter.
  double exact_misfit = 0;
  /// How many of the folds' fits reached max_iter.
  Index unconverged_folds = 0;
  /// See split_halves.
  std::vector<double> splits;
  /// The mean cosine between matched components of two restarts.
  Measured stability;
  /// The error of the best restart on all the data.
  double relative_error = 0;
  Index unconverged = 0;
  Consensus consensus;

  [[nodiscard]] Measured held_out() const { return measured(folds); }
  [[nodiscard]] Measured split_half() const {
    return splits.size() > 1 ? measured(splits) : Measured{NAN, NAN};
  }
};

struct Candidate {
  Options options;
  Surveyed result;

  /// Whether most of the folds' fits, or of the restarts, reached max_iter. Its figures then tell of the
  /// solver as much as of the model.
  [[nodiscard]] bool is_cut_short() const {
    return 2 * result.unconverged_folds > std::ssize(result.folds) ||
           2 * result.unconverged > options.restarts;
  }
};

/// What each fold hides.
enum class HeldOut {
  /// A tenth of the entries, which the fit takes as missing.
  kEntries,
  /// A tenth of the samples. The fit is then a plain one, and a sparse X stays sparse.
  kSamples
};
HeldOut held_out_for(const DataSize& size, const Options& options);

struct Folds {
  Index count;
  HeldOut held_out;
};

/// Assigns a position in the matrix to one of `parts` groups, by a seeded hash.
Index part_of(std::array<Index, 2> place, Index parts, std::uint64_t seed);

/// A fold or a half is a copy of X times 2^exponent. That keeps X's own units if a setting is in them, and
/// float64 if the model may need its range.
int exponent_of_copies(const kernels::ScaledData& data, const Options& options);
bool copies_in_float32(const Options& options);

/// Such a copy of some samples, and the options that suit it.
class SurveySamples {
 public:
  SurveySamples(const kernels::ScaledData& data, Options whole, std::span<const Index> columns);
  [[nodiscard]] const DataView& x() const { return samples_.part().x; }

  Options options;

 private:
  SomeSamples samples_;
};

inline constexpr Index kParts = 10;
/// For HeldOut::kSamples: the fit's record, with the misfit of its predictions.
RestartRecord predict_samples(const kernels::ScaledData& data, const Options& options, Index fold,
                              const Monitor& monitor);

inline constexpr Index kSplits = 5;
/// For each of that many random splits of the samples, the mean cosine between the components fitted to the
/// two halves, without each half's average: near 1 for real parts, and near 0 for noise. Empty if the samples
/// cannot be halved, and at rank 1.
std::vector<double> split_halves(const DataView& x, const Options& options, const Monitor& monitor);

/// Throws InputError if the survey of this candidate would not fit. Returns the plan of its held-out fits.
Plan plan_survey(const DataSize& size, const Options& options, HeldOut held_out);

/// Adds the fits that `survey` makes for this candidate.
void add_survey(Workload& workload, const DataSize& size, Options options, Folds folds);

/// `x` is dense for HeldOut::kEntries. Each fold holds out another tenth, the same for every candidate.
/// Progress counts steps of about equal length as its restarts.
Surveyed survey(const DataView& x, const Options& given, Folds folds, const Monitor& outer);

struct Recommendation {
  /// Index of the lowest-rank candidate that predicts not clearly worse than the best. Ties go to the most
  /// stable.
  std::size_t candidate = 0;
  /// Whether the evidence singles out that candidate.
  bool is_clear = false;
  std::string statement;
};

/// `least_rank` is the lowest that the model allows.
Recommendation recommend(const std::vector<Candidate>& candidates, Index least_rank = 1);

/// A sentence on the candidates that are cut short. Empty if there are none.
std::string solver_remark(const std::vector<Candidate>& candidates);

/// Such as "rank 4 with s_W 0.5".
std::string describe(const Options& candidate, bool with_rank = true);

/// The mean of a Match's cosines. Fixed components would agree whatever the data, so they count only if there
/// are no others.
inline double agreement_of(const std::vector<double>& cosines, const Options& options) {
  const Index first = options.fixed_w < options.rank ? options.fixed_w : 0;
  return std::reduce(cosines.begin() + first, cosines.end()) / static_cast<double>(options.rank - first);
}

}  // namespace snmf
