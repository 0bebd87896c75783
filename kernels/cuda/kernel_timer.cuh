// Times a stream's kernels for a job's trace, with events on the card.
#pragma once

#include <vector>

#include "kernels/cuda/runtime.cuh"
#include "kernels/trace.hpp"

namespace snmf::kernels::gpu {

class KernelTimer {
 public:
  /// Calls `enqueue`, and times what that gives the stream if there is a trace.
  template <class F>
  void time(cudaStream_t stream, const char* name, F enqueue) {
    if (active_trace == nullptr) return enqueue();
    Event start = recorded(stream);
    enqueue();
    pending_.push_back({name, std::move(start), recorded(stream)});
  }

  /// Only after a wait for the stream.
  void report() {
    for (const Interval& interval : std::exchange(pending_, {})) {
      float milliseconds = 0;
      SNMF_CUDA(cudaEventElapsedTime(&milliseconds, interval.start.get(), interval.end.get()));
      active_trace->add_kernel(interval.name, milliseconds / 1e3);
    }
  }

 private:
  using Event = Owned<cudaEvent_t, cudaEventDestroy>;
  struct Interval {
    const char* name;
    Event start;
    Event end;
  };

  static Event recorded(cudaStream_t stream) {
    cudaEvent_t created = nullptr;
    SNMF_CUDA(cudaEventCreateWithFlags(&created, cudaEventDefault));
    Event event(created);
    SNMF_CUDA(cudaEventRecord(event.get(), stream));
    return event;
  }

  std::vector<Interval> pending_;
};

}  // namespace snmf::kernels::gpu
