// Streams as queues of work, and graphs as recorded queues.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <thread>
#include <utility>
#include <vector>

struct CUgraph_st {
  std::vector<std::function<void()>> recorded;
};
struct CUgraphExec_st {
  std::vector<std::function<void()>> recorded;
};
struct CUevent_st {
  /// Set when its stream reaches it, which may be after the event is destroyed.
  std::shared_ptr<std::optional<std::chrono::steady_clock::time_point>> time =
      std::make_shared<decltype(time)::element_type>();
};
struct CUstream_st {
  int card = 0;
  std::vector<std::function<void()>> queued;
  /// Set during a capture.
  std::thread::id capturer;
  bool is_invalidated = false;
  CUgraph_st capture;
};

namespace stand_in {
namespace {

/// Never destroyed, since the module keeps its streams until the process ends.
std::set<cudaStream_t>& streams() {
  static auto* const all = new std::set<cudaStream_t>;
  return *all;
}

void check_stream(cudaStream_t stream) {
  if (!streams().contains(stream))
    die("work on the default stream, or on a destroyed one, is not ordered with ours");
}

bool is_captured(cudaStream_t stream) { return stream->capturer != std::thread::id(); }

void run_queued(cudaStream_t stream) {
  if (stream->queued.empty()) return;
  const DeviceAccess access;
  for (const auto& work : std::exchange(stream->queued, {})) work();
}

}  // namespace

std::recursive_mutex& turn() {
  static auto* const mutex = new std::recursive_mutex;
  return *mutex;
}

bool is_capturing() {
  const std::lock_guard lock(turn());
  return std::ranges::count(streams(), std::this_thread::get_id(), &CUstream_st::capturer) > 0;
}

int card_of(cudaStream_t stream) {
  const std::lock_guard lock(turn());
  check_stream(stream);
  return stream->card;
}

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  const std::lock_guard lock(turn());
  check_stream(stream);
  if (stream->is_invalidated) return failing(cudaErrorStreamCaptureInvalidated);
  if (is_captured(stream) && stream->capturer != std::this_thread::get_id())
    die("a thread's work went into another thread's capture");
  (is_captured(stream) ? stream->capture.recorded : stream->queued).push_back(std::move(work));
  return cudaSuccess;
}

void wait_for(cudaStream_t stream) {
  const std::lock_guard lock(turn());
  check_stream(stream);
  if (is_capturing() || is_captured(stream)) die("the host waited during a graph's capture");
  ++counts().host_waits;
  run_queued(stream);
}

void wait_for_card(int card) {
  const std::lock_guard lock(turn());
  if (is_capturing()) die("the host waited during a graph's capture");
  ++counts().host_waits;
  for (cudaStream_t stream : streams()) {
    if (stream->card != card) continue;
    stream->is_invalidated = is_captured(stream);
    run_queued(stream);
  }
}

}  // namespace stand_in

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  const std::lock_guard lock(stand_in::turn());
  *stream = new CUstream_st;
  (*stream)->card = stand_in::current_card();
  stand_in::streams().insert(*stream);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  stand_in::wait_for(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const std::lock_guard lock(stand_in::turn());
  stand_in::wait_for(stream);
  stand_in::streams().erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (stand_in::is_capturing()) stand_in::die("an event in a graph cannot be timed");
  return stand_in::enqueue(stream, [time = event->time] { *time = std::chrono::steady_clock::now(); });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  const auto from = *start->time;
  const auto to = *end->time;
  if (!from || !to) return stand_in::failing(cudaErrorNotReady);
  *milliseconds = std::chrono::duration<float, std::milli>(*to - *from).count();
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  {
    const std::lock_guard lock(stand_in::turn());
    if (stand_in::is_captured(stream)) return stand_in::failing(cudaErrorIllegalState);
    stream->capturer = std::this_thread::get_id();
  }
  // A real capture takes a while, in which other threads go on.
  std::this_thread::sleep_for(std::chrono::microseconds(100));
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const std::lock_guard lock(stand_in::turn());
  if (stream->capturer != std::this_thread::get_id()) return stand_in::failing(cudaErrorIllegalState);
  stream->capturer = {};
  CUgraph_st captured = std::exchange(stream->capture, {});
  if (std::exchange(stream->is_invalidated, false))
    return stand_in::failing(cudaErrorStreamCaptureInvalidated);
  *graph = new CUgraph_st(std::move(captured));
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{graph->recorded};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  const std::lock_guard lock(stand_in::turn());
  ++stand_in::counts().graph_launches;
  for (const auto& work : executable->recorded) stand_in::enqueue(stream, work);
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}
