// The back-end interface: the only virtual calls between the host and the kernels.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/losses/losses.hpp"
#include "kernels/panels.hpp"
#include "kernels/stopping.hpp"
#include "kernels/trace.hpp"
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
  /// Only for kCoordinate, and for data with no missing entry.
  bool momentum = false;
  bool tf32 = false;
  Index missing = 0;
  /// The most copies of a dense X that the device may make. With none, X is streamed in panels of
  /// `panel_cells` entries.
  int copies = 2;
  Index panel_cells = kLargePanel;
  // These three need the general path, and have their numbers in ModelTerms.
  Scale scale = Scale::kFree;
  Index fixed_w = 0;
  bool has_weights = false;
  /// Whether products by steps may keep X in bytes, both ways round. Otherwise they round it as they go.
  bool holds_bytes = true;
  Variants variants = {};

  /// A loss that needs every entry gets the missing ones from the host, as typical values with small weights.
  [[nodiscard]] bool weighs_missing_entries() const { return missing > 0 && needs_every_entry(loss); }
  [[nodiscard]] bool has_sparseness() const { return !unit_l1[kW].empty() || !unit_l1[kH].empty(); }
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
           length(side) >= kLeastLength && scale != (side == kW ? Scale::kUnitW : Scale::kUnitH) &&
           (side == kH || fixed_w == 0);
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
           std::min(shape.rows, shape.columns) >= kLeastLength && shape.cells() >= kLeastCells &&
           std::max(shape.rows, shape.columns) <= kMostLength;
  }

  /// What a sample's code takes between passes over blocks. Under KL its previous iterate is kept too.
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
  /// Each is null if there are none. The weights have X's shape.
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

  /// Whether a start that is made by least squares would go for the outliers.
  [[nodiscard]] bool has_far_outliers() const { return typical_share < 0.9; }
  [[nodiscard]] bool is_penalised() const { return penalties[kW].is_set() || penalties[kH].is_set(); }
};

/// How X's rows, or its columns, are rounded to bytes: an entry is about lowest + unit * byte, by its line.
struct ByteGrid {
  std::vector<float> lowest;
  std::vector<float> units;
};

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

  [[nodiscard]] FitScale fit_scale(Loss loss) const {
    return {loss, squares, sum, terms.parameter, terms.data_powers};
  }
  [[nodiscard]] Index missing() const { return missing_entries ? missing_entries->nonzeros() : 0; }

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

struct SlotFit {
  Index slot = 0;
  Index restart = 0;
  /// Infinite if the restart broke down.
  double relative_error = 0;
  Index dead_components = 0;
  /// See RestartRecord. Infinite if the restart broke down.
  double misfit = 0;
};

/// A restart under way, from which any device can go on.
struct SlotImage {
  Index restart = 0;
  Factors factors = {};
  /// SlotState's two step sizes, loss and streak, then each VectorState's threshold, revivals and steps.
  /// Empty for a solver that has not yet run.
  std::vector<double> solver_state = {};
  /// The previous iterate of each factor that is extrapolated. Empty for any other.
  Factors previous = {};
  /// SlotState's exact iterations, then each VectorState's gain and level. If it is empty, they begin anew.
  std::vector<double> lag_state = {};
  /// With products by steps: the iterations that have used them and, unless that is 0, each factor's
  /// follower and P.
  Index steps_taken = 0;
  Factors followers = {};
  Factors products = {};
};

/// The general path: X on a device, with a slot for each restart of a wave. All slots iterate together.
class Run {
 public:
  virtual ~Run() = default;
  /// Fills a slot for each restart. The first few start from `given`, and the rest at random.
  virtual void start(std::span<const Index> restarts, std::span<const Factors> given) = 0;
  /// Fills a slot for each image, as it is.
  virtual void restore(std::span<const SlotImage> images) = 0;
  /// Returns when the iterations are done. How a count is split over calls does not change the result.
  virtual void advance(Index iterations) = 0;
  /// The fit of every occupied slot, best first, computed from the full residual.
  virtual std::vector<SlotFit> slot_fits() = 0;
  virtual SlotImage snapshot(Index slot) = 0;
  /// Only the factors of that.
  virtual Factors factors(Index slot) = 0;
  /// Frees these slots. The remaining restarts may move to other slots.
  virtual void retire(std::vector<Index> slots) = 0;
};

/// All that the update of W needs from some samples. The sums of several blocks add up.
struct BlockSums {
  /// X H'. Under KL, X / WH takes the place of X.
  Matrix product;
  /// H H'. Under KL, one column with the sum of each row of H.
  Matrix gram;
  /// If the pass measured them: the squares of the error and the misfit, on the scale of the block's
  /// ScaledData.
  double squared_error = 0;
  double squared_misfit = 0;
  /// X's sum of squares, if the caller sets it.
  double data_squares = 0;
};

/// The blocks path: some samples of a dense X on a device, with their codes (their columns of H), which are
/// free.
class SampleBlock {
 public:
  virtual ~SampleBlock() = default;
  /// Improves the codes for this W. Passes are numbered from 0, which starts the codes from nothing.
  virtual BlockSums pass(const Matrix& w, Index number, bool measures) = 0;
  /// X' times a matrix of W's shape.
  virtual Matrix overlaps(const Matrix& directions) = 0;
  /// W's update from the sums of any samples. Ask a block of one sample, whose code this overwrites.
  virtual Matrix updated_w(const Matrix& w, const BlockSums& sums) = 0;
  /// Problem::code_bytes for each sample in turn, which begin with its code in the working precision.
  virtual void save_codes(std::uint8_t* bytes) = 0;
  virtual void load_codes(const std::uint8_t* bytes) = 0;
};

/// Finished restarts. Their factors are copied from the device only on request.
class FinishedRestarts {
 public:
  virtual ~FinishedRestarts() = default;
  /// By slot.
  [[nodiscard]] virtual std::span<const RestartRecord> records() const = 0;
  [[nodiscard]] virtual Factors factors(Index slot) const = 0;
  /// The misfit at each check. Empty on the fused path, which does not record it.
  [[nodiscard]] virtual std::vector<TracePoint> trace(Index /*slot*/) const { return {}; }
  /// The distance from `anchor` of `count` slots: the largest between unit vectors, once components are
  /// matched. A distance above `within` may be given as infinite.
  [[nodiscard]] virtual std::vector<double> distances(const Factors& anchor, Index first, Index count,
                                                      double within) const = 0;
};

enum class Generator { kUniform, kSeparableW, kSeparableH, kSeparable, kDegenerate, kLognormal, kPeaks };
enum class Noise { kGaussian, kPoisson };

/// How a study draws its matrices. docs/studies.md defines each choice. Device code reads it.
struct Recipe {
  Shape shape;
  Index rank = 0;
  Generator generator = Generator::kUniform;
  /// By Side: the planted vectors' 1-norm at unit 2-norm, or 0 to leave them as drawn.
  double unit_l1[2]{};
  /// The noise's standard deviation over the root mean square of WH.
  double noise = 0;
  std::uint64_t seed = 0;
  /// By Side: how many of each vector's entries are made zero, or kAsProjected.
  Index zeros[2]{kAsProjected, kAsProjected};
  /// For kLognormal: between the logarithms of any two vectors.
  double correlation = 0;
  Noise noise_kind = Noise::kGaussian;
  /// If not null, this gives each instance's factors in place of the generator. Only the host calls it.
  const std::function<Factors(Index)>* given = nullptr;

  static constexpr Index kAsProjected = -1;
};

/// X, with its largest entry in [1, 2), and the factors that it was made from.
struct Instance {
  Matrix x;
  Factors planted;
};

inline constexpr Index kMostFusedRank = 8;
/// The fused solvers sum in the working precision, which is too inaccurate for longer vectors.
inline constexpr Index kMostFusedLength = 1024;

/// Matrices of one shape on a device.
class Matrices {
 public:
  virtual ~Matrices() = default;
  /// Only for matrices made by Backend::plant.
  [[nodiscard]] virtual Instance instance(Index index) const = 0;
  /// The fused path: runs the same restarts of every matrix to their ends, each in one lane or thread.
  /// Slots go matrix by matrix. The first few start from `given`, and the rest at random.
  [[nodiscard]] virtual std::unique_ptr<FinishedRestarts> solve(const Problem& problem, Index first_restart,
                                                                Index restarts,
                                                                std::span<const Factors> given) const = 0;
};

/// The same restarts of some matrices of one shape, as a part of a larger batch on the fused path.
struct FusedPart {
  /// Its `instance` is the first matrix.
  Problem problem;
  /// The matrices are planted by the recipe. If that is null, there is one, which is `data`.
  const Recipe* recipe = nullptr;
  const ScaledData* data = nullptr;
  Index instances = 1;
  Index first_restart = 0;
  Index restarts = 0;
  /// Whether all the factors come back at once, so that FinishedRestarts::factors need not ask the device.
  bool fetches_factors = false;
  /// For every slot, or empty for random starts.
  std::vector<Factors> starts = {};
};
struct SolvedPart {
  /// Empty unless they were planted.
  std::vector<Instance> instances;
  std::unique_ptr<FinishedRestarts> finished;
};

/// See polish.hpp.
struct PolishLimits {
  Index most_steps = 0;
  /// Whether it may settle only at an error of 0.
  bool needs_exact_fit = false;
  /// Whether it stops once its rate shows that it cannot settle in those steps.
  bool gives_up = false;
};
struct PolishOutcome {
  /// The relative error.
  double error = HUGE_VAL;
  bool is_settled = false;
  Index steps = 0;
};
struct PolishRequest {
  const Problem* problem;
  const ScaledData* data;
  Factors start;
  PolishLimits limits;
};
struct PolishedFactors {
  Factors factors;
  PolishOutcome outcome;
};

/// Whether Backend::polish takes it: X must be whole, and fit with its factors into a GPU's shared memory.
bool is_polished_by_backend(const ScaledData& data, Index rank);

/// The simulation of Theis, Stadlthanner and Tanaka, section 4.
struct Simulation {
  static constexpr Index kMostRank = 5;
  Index rank = 0;
  Index samples = 0;
  std::uint64_t seed = 0;
};
struct AcceptedDraw {
  Index draw = 0;
  double delta = 0;
  double rho = 0;
};

/// A problem's need of device memory. The sizes are doubles, so that huge requests do not overflow.
struct Footprint {
  double fixed_bytes = 0;
  double slot_bytes = 0;
  /// More slots than this gain nothing.
  Index useful_slots = 1;
  /// Whether the device would take products by steps, given ScaledData::byte_grids.
  bool takes_steps = false;
};

class Backend {
 public:
  virtual ~Backend() = default;
  [[nodiscard]] virtual Device device() const = 0;
  [[nodiscard]] virtual std::string description() const = 0;
  /// Absent if the device works in the host's memory.
  [[nodiscard]] virtual std::optional<double> free_bytes() const = 0;

  [[nodiscard]] virtual Footprint footprint(const Problem& problem) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Run> open(const Problem& problem, const ScaledData& data,
                                                  Index slots) const = 0;

  /// Its footprint is that of one slot. If the problem has `copies`, X's entries are not read again.
  [[nodiscard]] virtual std::unique_ptr<SampleBlock> open_block(const Problem& problem,
                                                                const ScaledData& data) const = 0;

  /// The memory that Matrices::solve needs for one matrix.
  [[nodiscard]] virtual Footprint fused_footprint(const Problem& problem) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Matrices> hold(const ScaledData& data, int threads) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Matrices> plant(const Recipe& recipe, Index first_instance,
                                                        Index count, int threads) const = 0;
  /// Plants and solves all the parts, which have one precision, and waits for the device once.
  [[nodiscard]] virtual std::vector<SolvedPart> solve_together(std::span<const FusedPart> parts) const = 0;
  /// Each request's result is the same bits whatever the others are.
  [[nodiscard]] virtual std::vector<PolishedFactors> polish(
      std::span<const PolishRequest> requests) const = 0;

  /// Replaces each column by its projection at 2-norm 1 and 1-norm `unit_l1`. Returns the number of ties.
  virtual Index project_columns(Matrix& vectors, double unit_l1, Precision precision, int threads) const = 0;
  /// Makes `count` draws and returns the accepted ones, in order.
  [[nodiscard]] virtual std::vector<AcceptedDraw> simulate(const Simulation& simulation, Index first_draw,
                                                           Index count, int threads) const = 0;
};

using Backends = std::vector<std::unique_ptr<Backend>>;

/// One for each instruction set that this processor has, best first.
Backends cpu_backends();

/// For each row of a square matrix of costs, its column in the matching of least total cost.
std::vector<int> optimal_matching(const Matrix& costs);

/// What the CUDA module exports, under the name kCudaModuleSymbol.
struct CudaModule {
  const char* version;
  /// One for each GPU. Throws std::runtime_error, with the reason, if there is none.
  Backends (*backends)();
  /// The module's `active_trace`.
  Trace** trace;
};
inline constexpr const char* kCudaModuleSymbol = "snmf_cuda_module";

}  // namespace snmf::kernels
