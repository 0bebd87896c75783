// The kernels that hold restarts in registers, as the host sees them. Each tile's are compiled in a file of
// their own.
#pragma once

#include "kernels/cuda/register_solver.cuh"
#include "kernels/cuda/restart_queue.cuh"

namespace snmf::kernels::gpu {

struct RegisterKernel {
  /// It appends to `parked` the restarts that it gives up, whose slots still hold their starts.
  void (*function)(RestartQueue<float> queue, IterationKind kind, RestartQueue<float>::Slot* parked);
  int restarts_per_warp;
  Index saved_entries;
  /// For each thread: without momentum, and with it.
  int shared_entries[2];
};

template <int Tile>
RegisterKernel register_kernel(int rank);

}  // namespace snmf::kernels::gpu
