// One of a card's streams, borrowed for a piece of work: its memory, and its copies to and from the host.
#pragma once

#include <thrust/system/cuda/execution_policy.h>

#include <algorithm>
#include <cstring>

#include "kernels/cuda/card.cuh"
#include "kernels/cuda/kernel_timer.cuh"
#include "snmf/matrix.hpp"

namespace snmf::kernels::gpu {

struct ReturnToCard {
  const Card* card = nullptr;
  cudaStream_t stream = nullptr;

  void operator()(void* memory) const { card->deallocate(memory, stream); }
};

/// Without this, each of Thrust's calls would end in a cudaFree.
struct ThrustScratch {
  using value_type = char;
  Card* card;
  cudaStream_t stream;

  [[nodiscard]] char* allocate(std::size_t bytes) const {
    return static_cast<char*>(card->allocate(bytes, stream));
  }
  void deallocate(char* memory, std::size_t /*bytes*/) const { card->deallocate(memory, stream); }
};

/// For one thread at a time. Its buffers must be freed before it is.
class Stream {
 public:
  template <class U>
  using Buffer = std::unique_ptr<U, ReturnToCard>;

  explicit Stream(Card& card) : card_(card), queue_(card.borrow_queue()) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() {
    // The next borrower must not overwrite pinned memory that a copy is still using.
    if (pinned_used_ > 0) ignore_error(cudaStreamSynchronize(queue_.stream));
    card_.return_queue(queue_);
  }

  [[nodiscard]] Card& card() const { return card_; }
  [[nodiscard]] Queue& queue() const { return queue_; }
  [[nodiscard]] cudaStream_t stream() const {
    card_.make_current();
    return queue_.stream;
  }
  /// Only a call that returns a value waits for the stream.
  [[nodiscard]] auto thrust_policy() const {
    return thrust::cuda::par_nosync(ThrustScratch{&card_, stream()}).on(stream());
  }

  /// Calls `enqueue`, whose work a trace counts under this name.
  template <class F>
  void traced(const char* name, F enqueue) const {
    timer_.time(stream(), name, enqueue);
  }

  /// Also completes every `download_later`.
  void wait() const {
    const std::vector<Arrival> arrivals = std::exchange(arrivals_, {});
    {
      const TracedScope waiting;
      SNMF_CUDA(cudaStreamSynchronize(stream()));
    }
    timer_.report();
    for (const Arrival& arrival : arrivals) std::memcpy(arrival.to, arrival.pinned, arrival.bytes);
    pinned_used_ = 0;
  }

  template <class U>
  [[nodiscard]] Buffer<U> allocate(Index count) const {
    const std::size_t bytes = std::max<Index>(count, 1) * sizeof(U);
    Buffer<U> buffer(static_cast<U*>(card_.allocate(bytes, stream())), ReturnToCard{&card_, stream()});
    SNMF_CUDA(cudaMemsetAsync(buffer.get(), 0, bytes, stream()));
    return buffer;
  }

  template <class U>
  void copy(U* to, const U* from, Index count) const {
    SNMF_CUDA(cudaMemcpyAsync(to, from, count * sizeof(U), cudaMemcpyDeviceToDevice, stream()));
  }

  /// `from` may be changed as soon as this returns.
  template <class U>
  void upload(U* to, const U* from, Index count) const {
    through_pinned(count * sizeof(U), [&](std::size_t offset, char* pinned, std::size_t bytes) {
      std::memcpy(pinned, reinterpret_cast<const char*>(from) + offset, bytes);
      SNMF_CUDA(cudaMemcpyAsync(reinterpret_cast<char*>(to) + offset, pinned, bytes, cudaMemcpyHostToDevice,
                                stream()));
    });
  }

  /// `to` is filled by the next `wait`.
  template <class U>
  void download_later(U* to, const U* from, Index count) const {
    through_pinned(count * sizeof(U), [&](std::size_t offset, char* pinned, std::size_t bytes) {
      SNMF_CUDA(cudaMemcpyAsync(pinned, reinterpret_cast<const char*>(from) + offset, bytes,
                                cudaMemcpyDeviceToHost, stream()));
      arrivals_.push_back({reinterpret_cast<char*>(to) + offset, pinned, bytes});
    });
  }

  template <class U>
  void download(U* to, const U* from, Index count) const {
    download_later(to, from, count);
    wait();
  }

 private:
  struct Arrival {
    char* to;
    const char* pinned;
    std::size_t bytes;
  };

  /// Calls f(offset, pinned memory, bytes) for each piece of a copy, and waits whenever that memory is full.
  template <class F>
  void through_pinned(std::size_t bytes, F f) const {
    for (std::size_t offset = 0; offset < bytes;) {
      if (pinned_used_ == Queue::kPinnedBytes) wait();
      const std::size_t piece = std::min(bytes - offset, Queue::kPinnedBytes - pinned_used_);
      char* const pinned = queue_.pinned + pinned_used_;
      pinned_used_ += piece;
      f(offset, pinned, piece);
      offset += piece;
    }
  }

  Card& card_;
  Queue& queue_;
  mutable std::size_t pinned_used_ = 0;
  mutable std::vector<Arrival> arrivals_;
  mutable KernelTimer timer_;
};

}  // namespace snmf::kernels::gpu
