#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "snmf/devices.hpp"
#include "snmf/model.hpp"
#include "snmf/sparse.hpp"
#include "snmf/verdict.hpp"

namespace snmf {

/// kCoordinate and kHoyer are for kFrobenius with at most a weight for each sample, kExtrapolated for the
/// rest, and kMultiplicative for any. kAuto is kCoordinate or kExtrapolated.
enum class Solver { kAuto, kCoordinate, kHoyer, kMultiplicative, kExtrapolated };
/// kNndsvd and kGiven start restart 0. kNndsvdar starts every restart from NNDSVD, with small random numbers
/// for its zeros.
enum class Init { kRandom, kNndsvd, kGiven, kNndsvdar };
/// kFused runs each small restart whole, in cache or registers; kGeneral stacks restarts into matrix
/// products; kBlocks passes over many samples a block at a time, and climbs a ladder of subsamples.
enum class Path { kAuto, kFused, kGeneral, kBlocks };
enum class Judge { kAuto, kAlways, kNever };

struct Options {
  /// The number of components.
  Index rank = 0;
  /// The sparseness of every column of W, from 0 to 1; free when absent.
  std::optional<double> sparseness_w;
  /// The sparseness of every row of H, from 0 to 1; free when absent.
  std::optional<double> sparseness_h;
  Loss loss = Loss::kFrobenius;
  Solver solver = Solver::kAuto;
  /// Whether kCoordinate extrapolates along a factor's last change, which about halves its iterations.
  /// A step that raises the error is undone.
  bool momentum = true;
  /// Whether to search for a better fit after a restart stops: by replacing its least useful component, by
  /// starting from a fit to rescaled data, and by switching to float64 at the limit of float32. These
  /// iterations count toward `max_iter`. Needs a `tol` above 0.
  bool refine = true;
  /// The weight, from 0 to 100, with which WH is drawn toward a typical value at each missing entry; a known
  /// entry has 1. When it is absent, the weight is the one that best predicts entries that are held out.
  std::optional<double> shrinkage;
  /// Restarts that this does not cover start at random.
  Init init = Init::kRandom;
  /// For Init::kGiven: rows x rank. Without `init_h` it may have fewer columns, and the rest are drawn.
  Matrix init_w;
  /// For Init::kGiven: rank x columns, or empty for the least-squares codes of `init_w`.
  Matrix init_h;
  Index restarts = 1;
  /// The number of the first restart. With `restarts = 1` this replays one restart of a larger job.
  Index first_restart = 0;
  std::uint64_t seed = 0;
  /// The most iterations of one restart; 0 returns the start.
  Index max_iter = 20000;
  /// A restart stops once the later half of its iterations lowered its error by less than this share
  /// (in proportion less before iteration 1024). 0 runs every iteration.
  double tol = 2e-3;
  Precision precision = Precision::kFloat32;
  /// On a GPU in kFloat32, whether products with a dense X that are not by steps may round their inputs to
  /// TF32. The errors that are reported never do.
  bool tf32 = false;
  /// kAuto goes by the problem's size, never by the device or the number of restarts.
  Path path = Path::kAuto;
  /// When to give a verdict on uniqueness. kAuto gives one if there is more than one restart.
  Judge verdict = Judge::kAuto;
  /// How many restarts that may be new solutions are polished in float64.
  Index polish = 16;
  RivalThresholds rival;
  Resources resources;
  /// Either of these gives a verdict for one restart too.
  BandOptions bands;
  /// How many times the samples are drawn again and fitted, to see how each column of W holds up.
  Index bootstrap = 0;
  /// With `seed`, this fixes the random starts. A study's instances each have their own.
  Index instance = 0;
  /// After this many seconds `factorize` stops, and returns the best factors so far with no verdict.
  std::optional<double> time_limit;
  /// For Loss::kBeta: from -2 to 4.
  std::optional<double> beta;
  /// For Loss::kHuber, in the data's units. When it is absent, it is a tenth of the median positive entry.
  std::optional<double> huber_delta;
  /// How much each entry counts in the loss: rows x columns, or 1 x columns for whole samples. They are
  /// scaled to a mean of 1, and an entry of weight 0 counts as missing. Empty if all count the same.
  Matrix weights;
  Penalty penalty_w;
  Penalty penalty_h;
  /// If only one factor is penalised, whether the other's vectors are held at a 2-norm of 1. If they are not,
  /// they grow without end, and the penalty fades.
  bool unit_norm = true;
  /// How many of the first columns of `init_w` every restart keeps as they are.
  Index fixed_w = 0;
  /// Whether the result's columns of W sum to 1, in place of having a 2-norm of 1.
  bool w_sums_to_one = false;
  /// Whether X may have negative entries, which kFrobenius and kHuber can fit as they are.
  bool keeps_negatives = false;
};

/// The last two are for the best factors of a job that was stopped.
enum class Status { kConverged, kMaxIter, kFailed, kTimeLimit, kInterrupted };

struct RestartRecord {
  Index restart = 0;
  /// |X - WH| / |X| in the Frobenius norm, as the device measured it. NaN for a failed restart.
  double relative_error = 0;
  Index iterations = 0;
  Status status = Status::kFailed;
  /// Components that ended with no part in WH.
  Index dead_components = 0;
  /// The error by which restarts are stopped and ranked: the relative error, or under kKl sqrt(2 * divergence
  /// / sum of X). It includes the shrinkage term and the penalties. The loss is proportional to its square.
  double misfit = 0;
};

struct TracePoint {
  Index iteration = 0;
  double misfit = 0;
  /// Since the restart began. NaN if that was not recorded.
  double seconds = NAN;
};

struct Plan {
  /// kCpu or kCuda.
  Device device = Device::kCpu;
  std::string device_description;
  /// Why Device::kAuto chose it; empty if the caller did.
  std::string reason;
  /// Never kAuto.
  Path path = Path::kGeneral;
  int threads = 1;
  /// The most restarts that are held at once.
  Index wave_size = 1;
  /// How many copies of a dense X the device works on. With none, X passes through it in tiles.
  int working_copies = 0;
  /// Peak memory on the host, the input included.
  double host_bytes = 0;
  double gpu_bytes = 0;
  /// How many GPUs the restarts are spread over. `wave_size` and `gpu_bytes` are for each.
  int gpus = 0;
  /// Whether the solvers work on the transpose of a tall X, whose rows then take the place of samples.
  bool is_turned = false;
};

struct Result {
  /// rows x rank, with columns of 2-norm 1 unless they are fixed, a factor is penalised, or they sum to 1.
  Matrix w;
  /// rank x columns. WH is in the data's own units.
  Matrix h;
  /// The restart that gave W and H, with its error recomputed from them in float64.
  RestartRecord best;
  /// The loss over the known entries.
  double loss = 0;
  /// The loss at a misfit of 1.
  double unit_loss = 0;
  /// The shrinkage weight that the fit used. 0 if no entry is missing.
  double shrinkage = 0;
  /// The convergence history of the restart with the lowest misfit.
  std::vector<TracePoint> trace;
  /// How many restarts have run.
  Index finished = 0;
  /// The restarts run by this call, in order. Empty if Monitor::on_checkpoint received them.
  std::vector<RestartRecord> restarts;
  /// If the verdict has `is_polished` set, W and H are the polished factors.
  std::optional<Verdict> verdict;
  Plan plan;
  double solve_seconds = 0;
  /// Time spent on comparing restarts, polishing and the verdict.
  double analysis_seconds = 0;
  /// The penalties on both factors. The fit minimised `loss` plus this.
  double penalty = 0;
  /// The value that Loss::kHuber used.
  std::optional<double> huber_delta;
};

struct Progress {
  Index finished = 0;
  Index restarts = 0;
  /// The iteration reached by the running restarts, on the general path.
  Index iteration = 0;
  /// The lowest misfit seen so far.
  double best_error = 0;
  /// An estimate, absent until the error shows a trend.
  std::optional<double> seconds_left;
};

/// Optional hooks, all called on the calling thread.
struct Monitor {
  /// Called several times a second. Return false to make `factorize` throw Interrupted, which has the best
  /// factors so far.
  std::function<bool(const Progress&)> on_progress;
  /// Given the job's whole state, and the restarts finished since the last call: every few seconds, after the
  /// last restart, and before Interrupted is thrown. With it, memory does not grow with the restarts.
  std::function<void(const std::string& checkpoint, std::span<const RestartRecord> finished)> on_checkpoint;
};

/// Checks the options, picks the device and fits the job into memory, all before any data is loaded.
/// Throws InputError if the job cannot run.
SNMF_API Plan plan_factorization(const DataSize& size, const Options& options);

/// Throws InputError, naming the place, if `factorize` would refuse this matrix's entries.
/// Returns how many are missing.
SNMF_API Index check_data(const DataView& x);

/// Finds non-negative W and H that minimise the loss at the given sparseness. Entries that are NaN are left
/// out. A `checkpoint` resumes a job with the same data and options; the restart count and resources may
/// differ, but restarts that had begun are always finished. A higher `max_iter` or a lower `tol` continues
/// those and the best one. Throws InputError if the checkpoint is damaged or is another job's.
SNMF_API Result factorize(const DataView& x, const Options& options, const Monitor& monitor = {},
                          std::string_view checkpoint = {});

}  // namespace snmf
