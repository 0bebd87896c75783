#include "kernels/backend.hpp"
#include "kernels/cpu/cpu_ops.hpp"
#include "kernels/cpu/polishing.hpp"
#include "kernels/fused/matrices.hpp"
#include "kernels/fused/simulation.hpp"
#include "kernels/math/matching.hpp"
#include "kernels/solvers/basis.hpp"
#include "kernels/solvers/project_vectors.hpp"
#include "kernels/solvers/sample_block.hpp"

namespace snmf::kernels {
namespace cpu {
namespace {

/// The wave size: for each thread, the slots that it stacks, or more small ones to repay waking it. Threads
/// must share the last restarts of a wave, which is slower than each having its own, so several threads get
/// more.
Index useful_slots(const Problem& problem, double slot_bytes) {
  constexpr double kCacheBytesPerThread = 512 * 1024;
  constexpr Index kLeastForEachOfSeveral = 8;
  return problem.threads * std::max({stacked_slots(problem, sizeof(float)),
                                     static_cast<Index>(kCacheBytesPerThread / slot_bytes),
                                     problem.threads > 1 && problem.momentum ? kLeastForEachOfSeveral : 1});
}

template <class Level>
class CpuBackend final : public Backend {
 public:
  [[nodiscard]] Device device() const override { return Device::kCpu; }
  [[nodiscard]] std::string description() const override { return Level::kName; }
  [[nodiscard]] std::optional<double> free_bytes() const override { return std::nullopt; }

  [[nodiscard]] Footprint footprint(const Problem& problem) const override {
    return with_number(problem.precision, [&]<class T>(T) {
      Footprint footprint = Wave<CpuOps<Level, T>>::footprint(problem);
      footprint.useful_slots = useful_slots(problem, footprint.slot_bytes);
      return footprint;
    });
  }

  [[nodiscard]] std::unique_ptr<Run> open(const Problem& problem, const ScaledData& data,
                                          Index slots) const override {
    return with_number(problem.precision, [&]<class T>(T) -> std::unique_ptr<Run> {
      return std::make_unique<Wave<CpuOps<Level, T>>>(problem, data, slots);
    });
  }

  [[nodiscard]] std::unique_ptr<SampleBlock> open_block(const Problem& problem,
                                                        const ScaledData& data) const override {
    return with_number(problem.precision, [&]<class T>(T) -> std::unique_ptr<SampleBlock> {
      return std::make_unique<SampleBlockOn<CpuOps<Level, T>>>(problem, data);
    });
  }

  [[nodiscard]] std::unique_ptr<BasisUpdater> open_basis(const Problem& problem,
                                                         const ModelTerms& terms) const override {
    return with_number(problem.precision, [&]<class T>(T) -> std::unique_ptr<BasisUpdater> {
      return std::make_unique<BasisUpdaterOn<CpuOps<Level, T>>>(problem, terms);
    });
  }

  [[nodiscard]] Footprint fused_footprint(const Problem& problem) const override {
    // Lanes fall idle at the end of a batch while its slowest restart goes on.
    constexpr Index kMostSlotsPerSeat = 512;
    constexpr double kThreadOperations = 5e7;
    const FusedForm form = fused_form(problem, Device::kCpu);
    const Index lanes = form == FusedForm::kThread ? 1 : with_number(problem.precision, []<class T>(T) {
      return LevelLanes<Level, T>::kCount;
    });
    return fused_footprint_on<CpuDevice<Level>>(
        problem, {form, lanes * problem.threads, kMostSlotsPerSeat, kThreadOperations * problem.threads});
  }

  [[nodiscard]] std::unique_ptr<Matrices> hold(const ScaledData& data, int threads) const override {
    return std::make_unique<MatricesOn<CpuDevice<Level>>>(std::make_shared<CpuDevice<Level>>(threads), data);
  }

  [[nodiscard]] std::unique_ptr<Matrices> plant(const Recipe& recipe, Index first_instance, Index count,
                                                int threads) const override {
    return std::make_unique<MatricesOn<CpuDevice<Level>>>(std::make_shared<CpuDevice<Level>>(threads), recipe,
                                                          first_instance, count);
  }

  [[nodiscard]] std::vector<SolvedPart> solve_together(std::span<const FusedPart> parts) const override {
    return solve_together_on(std::make_shared<const CpuDevice<Level>>(parts.front().problem.threads), parts);
  }

  [[nodiscard]] std::vector<AcceptedDraw> simulate(const Simulation& simulation, Index first_draw,
                                                   Index count, int threads) const override {
    return simulate_on(CpuDevice<Level>(threads), simulation, first_draw, count);
  }

  Index project_columns(Matrix& vectors, double unit_l1, Precision precision, int threads) const override {
    const CpuDevice<Level> device(threads);
    return with_number(precision,
                       [&]<class T>(T) { return project_columns_on<T>(device, vectors, unit_l1); });
  }
};

/// Calls f(level) for each instruction set that this processor has, best first.
template <class F>
void for_each_level(F f) {
#ifdef __x86_64__
  const bool has_avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi");
  if (has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    f(Avx512{});
  }
  if (has_avx2) f(Avx2{});
#endif
  f(Baseline{});
}

template <class F>
void on_best_level(F f) {
  bool is_first = true;
  for_each_level([&](auto level) {
    if (std::exchange(is_first, false)) f(level);
  });
}

}  // namespace
}  // namespace cpu

std::vector<int> optimal_matching(const Matrix& costs) {
  const auto size = static_cast<int>(costs.rows());
  std::vector<MatchNode> nodes(size + 1);
  match_columns(costs.data(), size, nodes.data());
  std::vector<int> columns(size);
  for (int column = 0; column < size; ++column) columns[nodes[column].row] = column;
  return columns;
}

bool is_small_polish(const ScaledData& data, Index rank) {
  return data.missing() == 0 && rank <= kMostFusedRank && data.x.shape().cells() <= kMostCachedCells;
}

PolishedFactors polish_small(const Problem& problem, const ScaledData& data, const Factors& start,
                             PolishLimits limits) {
  PolishedFactors polished;
  cpu::on_best_level(
      [&]<class Level>(Level) { polished = cpu::polish_on<Level>(problem, data, start, limits); });
  return polished;
}

double evaluate(const SampleLoss& sample, const double* h, const SampleSlopes& out, bool measures) {
  double loss = 0;
  cpu::on_best_level(
      [&]<class Level>(Level) { loss = cpu::LevelCodes<Level>::evaluate(sample, h, out, measures); });
  return loss;
}

void form_hessian(const SampleLoss& sample, const SampleSlopes& at, double least, double* hessian) {
  cpu::on_best_level(
      [&]<class Level>(Level) { cpu::LevelCodes<Level>::form_hessian(sample, at, least, hessian); });
}

Backends cpu_backends() {
  Backends backends;
  cpu::for_each_level(
      [&]<class Level>(Level) { backends.push_back(std::make_unique<cpu::CpuBackend<Level>>()); });
  return backends;
}

}  // namespace snmf::kernels
