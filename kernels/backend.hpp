// The back-end interface: the only virtual calls between the host and the kernels.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/blocks_path.hpp"
#include "kernels/fused_path.hpp"
#include "kernels/problem.hpp"
#include "kernels/trace.hpp"

namespace snmf::kernels {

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
  /// X B if `side` is kW, and X'B if it is kH. Only while every slot is free, and if no entry is missing.
  virtual Matrix data_product(Side side, const Matrix& b) = 0;
};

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

  /// For the problem that one sample poses.
  [[nodiscard]] virtual std::unique_ptr<BasisUpdater> open_basis(const Problem& problem,
                                                                 const ModelTerms& terms) const = 0;

  /// The memory that Matrices::solve needs for one matrix.
  [[nodiscard]] virtual Footprint fused_footprint(const Problem& problem) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Matrices> hold(const ScaledData& data, int threads) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Matrices> plant(const Recipe& recipe, Index first_instance,
                                                        Index count, int threads) const = 0;
  /// Plants and solves all the parts, which have one precision, with the launches that one part takes.
  [[nodiscard]] virtual std::vector<SolvedPart> solve_together(std::span<const FusedPart> parts) const = 0;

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
