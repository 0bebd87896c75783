// The CUDA module's entry point. nvcc builds it for users, and g++ builds it against the tests' stand-in.
#include "kernels/backend.hpp"
#include "kernels/cuda/cuda_device.cuh"
#include "kernels/cuda/restart_queue.cuh"
#include "kernels/cuda/waves_on_card.cuh"
#include "kernels/fused/matrices.hpp"
#include "kernels/fused/simulation.hpp"
#include "snmf/version.hpp"

namespace snmf::kernels::gpu {
namespace {

class CudaBackend final : public GpuBackend {
 public:
  explicit CudaBackend(int number) : card_(Card::at(number)) {}

  [[nodiscard]] Device device() const override { return Device::kCuda; }

  [[nodiscard]] std::string description() const override { return card_.description(); }

  [[nodiscard]] CardPeaks peaks() const override { return card_.peaks(); }
  [[nodiscard]] bool is_started(bool with_blas) const override { return card_.is_started(with_blas); }
  void start(bool with_blas) const override { card_.start(with_blas); }
  void give_back_memory() const noexcept override { card_.give_back_memory(); }

  [[nodiscard]] std::optional<double> free_bytes() const override {
    // cuBLAS loads its kernels, graphs are built and restarts are paused only after this is read.
    constexpr double kReserve = 512e6;
    return std::max(0.0, static_cast<double>(card_.free_bytes()) - kReserve);
  }

  [[nodiscard]] Footprint footprint(const Problem& problem) const override {
    // An exact sweep has one team for each slot, so this many fill the card's warps.
    constexpr Index kSlotsPerMultiprocessor = 64;
    Footprint footprint =
        with_number(problem.precision, [&]<class T>(T) { return WavesOnCard<T>::footprint(problem); });
    footprint.useful_slots = kSlotsPerMultiprocessor * card_.multiprocessors();
    return footprint;
  }

  [[nodiscard]] std::unique_ptr<Run> open(const Problem& problem, const ScaledData& data,
                                          Index slots) const override {
    return with_number(problem.precision,
                       [&]<class T>(T) { return WavesOnCard<T>::open(card_, problem, data, slots); });
  }

  [[nodiscard]] std::unique_ptr<SampleBlock> open_block(const Problem& problem,
                                                        const ScaledData& data) const override {
    return with_number(problem.precision,
                       [&]<class T>(T) { return WavesOnCard<T>::open_block(card_, problem, data); });
  }

  [[nodiscard]] std::unique_ptr<BasisUpdater> open_basis(const Problem& problem,
                                                         const ModelTerms& terms) const override {
    return with_number(problem.precision,
                       [&]<class T>(T) { return WavesOnCard<T>::open_basis(card_, problem, terms); });
  }

  [[nodiscard]] Footprint fused_footprint(const Problem& problem) const override {
    constexpr double kMultiprocessorOperations = 5e7;
    constexpr Index kSlotsPerThread = 8;
    constexpr Index kSlotsPerTeam = 32;
    const FusedForm form = fused_form(problem, Device::kCuda);
    const Index count = card_.multiprocessors();
    const Index seats =
        form == FusedForm::kRegisters
            ? kResidentRegisterWarps * kWarpThreads
            : kResidentTeamWarps * kWarpThreads / CudaDevice::team_shape<float>(layout_of(problem)).members;
    return fused_footprint_on<CudaDevice>(
        problem, {form, seats * count, form == FusedForm::kRegisters ? kSlotsPerThread : kSlotsPerTeam,
                  kMultiprocessorOperations * static_cast<double>(count)});
  }

  [[nodiscard]] std::unique_ptr<Matrices> hold(const ScaledData& data, int /*threads*/) const override {
    return std::make_unique<MatricesOn<CudaDevice>>(std::make_shared<CudaDevice>(card_), data);
  }

  [[nodiscard]] std::unique_ptr<Matrices> plant(const Recipe& recipe, Index first_instance, Index count,
                                                int /*threads*/) const override {
    return std::make_unique<MatricesOn<CudaDevice>>(std::make_shared<CudaDevice>(card_), recipe,
                                                    first_instance, count);
  }

  [[nodiscard]] std::vector<SolvedPart> solve_together(std::span<const FusedPart> parts) const override {
    return solve_together_on(std::make_shared<const CudaDevice>(card_), parts);
  }

  [[nodiscard]] std::vector<AcceptedDraw> simulate(const Simulation& simulation, Index first_draw,
                                                   Index count, int /*threads*/) const override {
    return simulate_on(CudaDevice(card_), simulation, first_draw, count);
  }

  Index project_columns(Matrix& vectors, double unit_l1, Precision precision,
                        int /*threads*/) const override {
    return with_number(precision,
                       [&]<class T>(T) { return WavesOnCard<T>::project_columns(card_, vectors, unit_l1); });
  }

 private:
  Card& card_;
};

Backends cuda_backends() {
  int count = 0;
  SNMF_CUDA(cudaGetDeviceCount(&count));
  if (count == 0) throw std::runtime_error("the driver sees no GPU");
  Backends backends;
  for (int number = 0; number < count; ++number) backends.push_back(std::make_unique<CudaBackend>(number));
  return backends;
}

}  // namespace
}  // namespace snmf::kernels::gpu

extern "C" __attribute__((visibility("default"))) const snmf::kernels::CudaModule snmf_cuda_module{
    snmf::kVersion, snmf::kernels::gpu::cuda_backends, &snmf::kernels::active_trace};
