// Runs a batch of fused restarts on a card. Its launches grow with the kinds of job and with the work, and
// never with the number of jobs.
#include <array>

#include "kernels/cuda/cuda_device.cuh"
#include "kernels/cuda/register_kernels.cuh"
#include "kernels/cuda/team_restarts.cuh"

namespace snmf::kernels::gpu {
namespace {

template <class T>
using Jobs = std::vector<PreparedJob<T>>;

template <class T>
auto held_slots(const CudaDevice& device, const Jobs<T>& jobs) {
  return HeldShares(device, jobs, [](const PreparedJob<T>& job) { return job.slots; });
}

struct QueuedShape {
  const char* name;
  unsigned threads;
  std::size_t shared_bytes;
  int seats_per_block;
  Index saved_entries;
};

/// Launches the kernel until no restart is left. Returns how many it parked.
template <class T, class... Parameters, class... Arguments>
Index run_queue(const CudaDevice& device, const QueuedShape& shape, const Shares<PreparedJob<T>>& slots,
                const Piece<PreparedJob<T>>* chosen, void (*kernel)(RestartQueue<T>, Parameters...),
                const Arguments&... arguments) {
  device.allow_shared(kernel, shape.shared_bytes);
  const Index blocks = std::min(divide_up(slots.pieces, shape.seats_per_block),
                                device.resident_blocks(kernel, shape.threads, shape.shared_bytes));
  const auto counts = device.allocate<QueueCounts>(1);
  const auto seats = device.allocate<Seat<T>>(blocks * shape.seats_per_block);
  const auto saved = device.allocate<T>(blocks * shape.seats_per_block * shape.saved_entries);
  const RestartQueue<T> queue{slots,
                              chosen,
                              counts.get(),
                              seats.get(),
                              saved.get(),
                              shape.saved_entries,
                              device.launch_instructions()};
  for (QueueCounts now{};;) {
    const auto paused_before = now.paused;
    device.launch_as(shape.name, {static_cast<unsigned>(blocks), shape.threads, shape.shared_bytes}, kernel,
                     queue, arguments...);
    device.download(&now, counts.get(), 1);
    if (now.paused == paused_before) return static_cast<Index>(now.parked);
  }
}

/// `slots` are those of `jobs`, or count the `chosen` among them.
template <class Team, class T>
void run_teams(const CudaDevice& device, const Jobs<T>& jobs, const Shares<PreparedJob<T>>& slots,
               const Piece<PreparedJob<T>>* chosen = nullptr) {
  const int entries =
      std::ranges::max(jobs, {}, [](const PreparedJob<T>& job) { return job.team.end; }).team.end;
  const std::size_t bytes = kPartialsBytes + entries * sizeof(T);
  // One team alone on a multiprocessor could not hide its waits.
  const bool is_in_shared = 2 * bytes <= device.card().shared_bytes();
  const QueuedShape shape{"team_per_restart", Team::kFusedThreads, is_in_shared ? bytes : kPartialsBytes, 1,
                          entries};
  run_queue(device, shape, slots, chosen, team_per_restart<Team, T>, is_in_shared);
}

int tile_of(FactorLayout layout) { return register_tile_for({layout.rows, layout.columns}); }

/// The jobs agree in their tile, their rank and their IterationKind.
void run_in_registers(const CudaDevice& device, const Jobs<float>& jobs) {
  constexpr std::array<RegisterKernel (*)(int), kRegisterTiles.size()> kOfTile{
      register_kernel<0>, register_kernel<1>, register_kernel<2>, register_kernel<3>};
  const RegisterKernel kernel = kOfTile.at(tile_of(jobs.front().layout))(jobs.front().layout.rank);
  const IterationKind kind = IterationKind::of(jobs.front());
  const auto held = held_slots(device, jobs);
  Shares<PreparedJob<float>> slots = held.get();
  const auto parked = device.allocate<Piece<PreparedJob<float>>>(slots.pieces);
  const QueuedShape shape{"restarts_in_registers", kWarpThreads,
                          sizeof(float) * kWarpThreads * kernel.shared_entries[kind.has_momentum ? 1 : 0],
                          kernel.restarts_per_warp, kernel.saved_entries};
  slots.pieces = run_queue<float>(device, shape, slots, nullptr, kernel.function, kind, parked.get());
  if (slots.pieces > 0) run_teams<WarpTeam>(device, jobs, slots, parked.get());
}

template <class T>
bool share_a_kernel(const PreparedJob<T>& a, const PreparedJob<T>& b) {
  const FusedForm form = form_of(a, Device::kCuda);
  if (form != form_of(b, Device::kCuda)) return false;
  if constexpr (std::is_same_v<T, float>) {
    if (form == FusedForm::kRegisters)
      return tile_of(a.layout) == tile_of(b.layout) && a.layout.rank == b.layout.rank &&
             IterationKind::of(a) == IterationKind::of(b);
  }
  return true;
}

template <class T>
void run_alike(const CudaDevice& device, const Jobs<T>& jobs) {
  const FusedForm form = form_of(jobs.front(), Device::kCuda);
  if constexpr (std::is_same_v<T, float>) {
    if (form == FusedForm::kRegisters) return run_in_registers(device, jobs);
  }
  const auto held = held_slots(device, jobs);
  form == FusedForm::kWarp ? run_teams<WarpTeam>(device, jobs, held.get())
                           : run_teams<BlockTeam>(device, jobs, held.get());
}

}  // namespace

template <class T>
void CudaDevice::solve_fused(std::span<const FusedJob<T>> jobs) const {
  solve_prepared(*this, jobs, [&](Jobs<T> left) {
    while (!left.empty()) {
      const PreparedJob<T> first = left.front();
      const auto is_alike = [&](const PreparedJob<T>& job) { return share_a_kernel(first, job); };
      Jobs<T> alike;
      std::ranges::copy_if(left, std::back_inserter(alike), is_alike);
      std::erase_if(left, is_alike);
      run_alike(*this, alike);
    }
  });
}

template void CudaDevice::solve_fused(std::span<const FusedJob<float>>) const;
template void CudaDevice::solve_fused(std::span<const FusedJob<double>>) const;

}  // namespace snmf::kernels::gpu
