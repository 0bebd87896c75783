// What a back end is asked to solve: the problem, its data in the solvers' units, and factors.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/losses/losses.hpp"
#include "kernels/panels.hpp"
#include "kernels/stopping.hpp"
#include "snmf/factorize.hpp"

namespace snmf::kernels {

/// Which factor. Both are held with one contiguous vector per component, so H is held transposed.
enum Side : int { kW = 0, kH = 1 };
constexpr Side other_side(Side side) { return side == kW ? kH : kW; }

/// By Side: the 1-norm that each component's vector has at unit 2-norm. Empty for a free factor.
using UnitL1 = std::array<std::vector<double>, 2>;

/// What decides how a component's size is split between its two vectors.
enum class Scale {
  /// Nothing does, since there is no penalty. Solvers rescale at will.
  kFree,
  /// One factor is penalised, and the other's vectors are held at unit norm.
  kUnitW,
  kUnitH,
  /// The penalties alone.
  kPenalised
};

SNMF_HOST_AND_DEVICE bool holds_unit_norms(Scale scale, int side) {
  return scale == (side == kW ? Scale::kUnitW : Scale::kUnitH);
}

/// Whether a sparseness or a norm ties the entries of a factor's vectors together.
SNMF_HOST_AND_DEVICE bool ties_entries(bool has_sparseness, Scale scale, int side, bool is_all_of_w_fixed) {
  return has_sparseness || (holds_unit_norms(scale, side) && !is_all_of_w_fixed);
}

/// A CPU keeps an X of up to this size both ways round.
inline constexpr double kMostCellsHeldTwice = 8e6;

/// Turns kernels back to their plain forms, to check and time the others against them.
struct Variants {
  bool exact_sweep = false;
  bool float_products = false;
  // These two apply only to a GPU.
  bool projection_in_memory = false;
  bool narrow_sweep = false;
};

/// Whether a list of a dense X's known entries is shorter than one of those that are missing.
inline bool has_few_known(Shape shape, Index nonzeros, Index missing) {
  return nonzeros == 0 && 2 * static_cast<double>(missing) > shape.cells();
}

struct Problem {
  Shape shape;
  Index rank = 0;
  UnitL1 unit_l1;
  /// The update to run, which is never kAuto. See LossTraits::multiplicative_update.
  Solver solver = Solver::kCoordinate;
  Precision precision = Precision::kFloat32;
  StopRule stop;
  std::uint64_t seed = 0;
  /// The matrix's number (the first, if there are several). With seed and restart, it fixes a random start.
  Index instance = 0;
  int threads = 1;
  Loss loss = Loss::kFrobenius;
  /// The number of stored entries of a sparse X, or 0 if X is dense.
  Index nonzeros = 0;
  /// Only for kCoordinate.
  bool momentum = false;
  bool tf32 = false;
  Index missing = 0;
  /// The most copies of a dense X that the device may make. With none, X is streamed in panels of
  /// `panel_cells` entries.
  int copies = 2;
  Index panel_cells = kLargePanel;
  // These three have their numbers in ModelTerms.
  Scale scale = Scale::kFree;
  Index fixed_w = 0;
  bool has_weights = false;
  /// Whether products by steps may keep X in bytes, both ways round. Otherwise they round it as they go.
  bool holds_bytes = true;
  Variants variants = {};

  /// A loss that needs every entry gets the missing ones from the host, as typical values with small weights.
  [[nodiscard]] bool weighs_missing_entries() const { return missing > 0 && needs_every_entry(loss); }
  /// Whether the solver works from ScaledData::known_entries.
  [[nodiscard]] bool lists_known_entries() const {
    return solver == Solver::kCoordinate && has_few_known(shape, nonzeros, missing);
  }
  [[nodiscard]] Index listed_entries() const {
    return lists_known_entries() ? shape.rows * shape.columns - missing : missing;
  }
  [[nodiscard]] bool has_sparseness() const { return !unit_l1[kW].empty() || !unit_l1[kH].empty(); }
  [[nodiscard]] bool ties_entries(Side side) const {
    return kernels::ties_entries(!unit_l1[side].empty(), scale, side, fixed_w == rank);
  }
  /// Whether any factors of one product fit equally well, which every theorem and exact witness assumes.
  [[nodiscard]] bool depends_only_on_product() const { return scale == Scale::kFree && fixed_w == 0; }

  /// The factor that momentum extrapolates is the slower to converge: the constrained one, or else the longer
  /// one, which gets fewer sweeps.
  [[nodiscard]] Side extrapolated_side() const {
    if (unit_l1[kW].empty() != unit_l1[kH].empty()) return unit_l1[kW].empty() ? kH : kW;
    return shape.rows >= shape.columns ? kW : kH;
  }

  /// Whether this factor gets the sweep of solvers/lagged.hpp. A short vector's threshold jumps about too
  /// much.
  [[nodiscard]] bool lags(Side side) const {
    constexpr Index kLeastLength = 128;
    return momentum && precision == Precision::kFloat32 && !variants.exact_sweep && !unit_l1[side].empty() &&
           length(side) >= kLeastLength && !holds_unit_norms(scale, side) && (side == kH || fixed_w == 0);
  }

  /// Whether it suits the products of solvers/steps.hpp. They also need a device that can take them, and
  /// ScaledData::byte_grids.
  [[nodiscard]] bool suits_steps() const {
    // Below these sizes, rounding the steps costs about what it saves.
    constexpr Index kLeastLength = 64;
    constexpr double kLeastCells = 1 << 17;
    // Above this, a 32-bit sum leaves a step under four bits.
    constexpr Index kMostLength = Index{1} << 20;
    return momentum && precision == Precision::kFloat32 && !variants.float_products && nonzeros == 0 &&
           !lists_known_entries() && std::min(shape.rows, shape.columns) >= kLeastLength &&
           shape.cells() >= kLeastCells && std::max(shape.rows, shape.columns) <= kMostLength;
  }

  /// What a sample's code takes between passes over blocks. The extrapolated solver keeps two iterates.
  [[nodiscard]] Index code_bytes() const {
    return rank * (solver == Solver::kExtrapolated ? 2 : 1) * (precision == Precision::kFloat32 ? 4 : 8);
  }

  /// The shape of X if it is dense, or 0 x 0 if it is sparse.
  [[nodiscard]] Shape dense_shape() const { return nonzeros > 0 ? Shape{} : shape; }
  [[nodiscard]] Index length(Side side) const { return side == kW ? shape.rows : shape.columns; }
};

/// The numbers of a model, in the solver units of one matrix.
struct ModelTerms {
  /// See FitScale.
  double parameter = 0;
  double data_powers = 0;
  /// By Side.
  std::array<Penalty, 2> penalties{};
  /// The part of the data's exponent that W carries, where a penalty or a fixed column gives it a scale.
  int w_exponent = 0;
  /// Each is null if there are none. The weights have X's shape, or one row if they are for whole samples.
  std::shared_ptr<const Matrix> fixed_w = nullptr;
  std::shared_ptr<const Matrix> weights = nullptr;
  /// See Options.
  bool w_sums_to_one = false;
  /// Whether the data, the weights or the penalties span more than float32 can hold.
  bool needs_float64 = false;
  /// How low a factor's entries must be able to go, if tiny entries of X count in the loss.
  double least_factor_entry = 1;
  /// Under Huber's loss: the size above which an entry is a far outlier, and the share of X's sum below that.
  double most_typical = HUGE_VAL;
  double typical_share = 1;
  /// See StopRule. It is what the negative entries of X cost.
  double steady = 0;
  /// What a subsample's columns were multiplied by, to weight them. So is the L1 penalty of each one's code,
  /// under least squares. Null if that makes no difference.
  std::shared_ptr<const Matrix> sample_scales = nullptr;

  [[nodiscard]] double weight(Index row, Index column) const {
    return weights ? (*weights)(weights->rows() == 1 ? 0 : row, column) : 1;
  }
  /// Whether a start that is made by least squares would go for the outliers.
  [[nodiscard]] bool has_far_outliers() const { return typical_share < 0.9; }
  [[nodiscard]] bool is_penalised() const { return penalties[kW].is_set() || penalties[kH].is_set(); }
};

/// How X's rows, or its columns, are rounded to bytes: an entry is about lowest + unit * byte, by its line.
struct ByteGrid {
  std::vector<float> lowest;
  std::vector<float> units;
};

class HeldMatrix;

/// X times 2^exponent has its largest magnitude in [1, 2). Back ends work in these "solver units".
struct ScaledData {
  DataView x;
  int exponent = 0;
  /// The sum of the positive entries, and the sum of squares of all that are known.
  double sum = 0;
  double squares = 0;
  /// The positions of the missing entries, or null if there are none. With shrinkage, the values are the
  /// typical values that the fit is drawn toward.
  std::shared_ptr<const SparseMatrix> missing_entries = nullptr;
  /// The loss counts each missing entry as if it held its typical value, at this weight.
  double shrinkage = 0;
  ModelTerms terms = {};
  /// By Side: for the rows and for the columns. Null unless bytes hold X well enough for products by steps.
  std::shared_ptr<const std::array<ByteGrid, 2>> byte_grids = nullptr;
  /// Set where the error may well fall so low that every lagged sweep would give way to an exact one.
  bool may_fit_closely = false;
  /// Keeps `x` alive, if that is not the caller's matrix.
  std::shared_ptr<const Matrix> own_x = nullptr;
  /// By Side, once there are typical values: each is its row's effect times its column's.
  std::shared_ptr<const std::array<std::vector<double>, 2>> typical_effects = nullptr;
  /// Each known entry, less the shrinkage times its typical value. Only with Problem::lists_known_entries.
  std::shared_ptr<const SparseMatrix> known_entries = nullptr;
  /// Unless it is empty, X lies on the card already, in these pieces side by side, and `x` gives only its
  /// shape.
  std::vector<std::shared_ptr<HeldMatrix>> held_x = {};

  [[nodiscard]] FitScale fit_scale(Loss loss) const {
    return {loss, squares, sum, terms.parameter, terms.data_powers};
  }
  [[nodiscard]] Index missing() const { return missing_entries ? missing_entries->nonzeros() : 0; }

  /// One for each entry, which is 1 if the model has none.
  [[nodiscard]] MatrixView weights() const {
    static constexpr double kOne = 1;
    if (!terms.weights) return {&kOne, x.shape(), 0, 0};
    return {terms.weights->data(), x.shape(), terms.weights->rows() == 1 ? 0 : 1, terms.weights->rows()};
  }

  /// The sum that X would have with its mean at every missing entry.
  [[nodiscard]] double full_sum() const {
    return sum * (x.shape().cells() / (x.shape().cells() - static_cast<double>(missing())));
  }
};

/// The weights as a matrix of their own, which a device holds whole beside X.
inline Problem problem_of_weights(Problem problem) {
  problem.copies = 2;
  if (!problem.has_weights && !problem.weighs_missing_entries()) problem.shape = {};
  return problem;
}

/// By Side: W, and H transposed.
using Factors = std::array<Matrix, 2>;

/// Scales each component's vectors to unit 2-norm. A zero vector is unchanged.
inline Factors with_unit_vectors(Factors factors) {
  for (Matrix& factor : factors) {
    for (Index k = 0; k < factor.columns(); ++k) {
      const std::span vector(factor.column(k), factor.column(k + 1));
      const double norm = std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
      for (double& entry : vector) entry = norm > 0 ? entry / norm : entry;
    }
  }
  return factors;
}

/// A random start first gets this many plain least-squares iterations in three cases. An L1 penalty would
/// make most of its components zero at once. A multiplicative update cannot move a sparse vector's support.
/// And at a negative beta, the loss is flat wherever the fit is far too high.
inline constexpr int kPlainIterations = 24;

/// Multiplicative updates are very slow to move an entry away from zero, so their starts are lifted this
/// much.
inline constexpr double kMostLift = 0.01;

/// Raises each entry to at least `share` times its row's mean, or times the factor's mean in a row of zeros.
inline void lift_small_entries(Matrix& factor, double share) {
  const double overall =
      std::accumulate(factor.values().begin(), factor.values().end(), 0.0) / factor.shape().cells();
  for (Index row = 0; row < factor.rows(); ++row) {
    double mean = 0;
    for (Index k = 0; k < factor.columns(); ++k)
      mean += factor(row, k) / static_cast<double>(factor.columns());
    for (Index k = 0; k < factor.columns(); ++k)
      factor(row, k) = std::max(factor(row, k), (mean > 0 ? mean : overall) * share);
  }
}

/// Calls f with a float or a double.
template <class F>
auto with_number(Precision precision, F f) {
  return precision == Precision::kFloat32 ? f(float{}) : f(double{});
}

}  // namespace snmf::kernels
