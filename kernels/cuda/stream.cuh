// One of a card's streams, borrowed for a piece of work: its memory, and its copies to and from the host.
#pragma once

#include <thrust/system/cuda/execution_policy.h>

#include <algorithm>
#include <cstring>
#include <future>

#include "kernels/cuda/card.cuh"
#include "kernels/cuda/kernel_timer.cuh"
#include "kernels/math/portable.hpp"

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

  Stream(Card& card, int host_threads)
      : card_(card), queue_(card.borrow_queue()), host_threads_(host_threads) {}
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
    upload_from(to, count,
                [&](Index first, Index part, U* room) { std::memcpy(room, from + first, part * sizeof(U)); });
  }

  /// Uploads what fill(first, count, room) writes. Several threads may call that at once, since one alone
  /// copies at a small part of the bus's rate.
  template <class U, class F>
  void upload_from(U* to, Index count, F fill) const {
    constexpr Index kLeastBytes = Index{1} << 20;
    through_pinned<U>(count, [&](Index first, U* pinned, Index piece) {
      const Index parts = std::clamp<Index>(piece * Index{sizeof(U)} / kLeastBytes, 1, host_threads_);
      const auto fill_part = [&](Index part) {
        const Index start = part * piece / parts;
        fill(first + start, (part + 1) * piece / parts - start, pinned + start);
      };
      // Where no thread can be started, `get` does the work.
      std::vector<std::future<void>> helpers;
      for (Index part = 1; part < parts; ++part) helpers.push_back(std::async(fill_part, part));
      fill_part(0);
      for (std::future<void>& helper : helpers) helper.get();
      SNMF_CUDA(cudaMemcpyAsync(to + first, pinned, piece * sizeof(U), cudaMemcpyHostToDevice, stream()));
    });
  }

  /// `to` is filled by the next `wait`.
  template <class U>
  void download_later(U* to, const U* from, Index count) const {
    through_pinned<U>(count, [&](Index first, U* pinned, Index piece) {
      SNMF_CUDA(cudaMemcpyAsync(pinned, from + first, piece * sizeof(U), cudaMemcpyDeviceToHost, stream()));
      arrivals_.push_back({to + first, pinned, piece * sizeof(U)});
    });
  }

  template <class U>
  void download(U* to, const U* from, Index count) const {
    download_later(to, from, count);
    wait();
  }

 private:
  struct Arrival {
    void* to;
    const void* pinned;
    std::size_t bytes;
  };

  /// Calls f(first, pinned memory, count) for each piece of a copy, and waits whenever that memory is full.
  template <class U, class F>
  void through_pinned(Index count, F f) const {
    constexpr auto kRoom = static_cast<Index>(Queue::kPinnedBytes / sizeof(U));
    for (Index first = 0; first < count;) {
      if (divide_up(pinned_used_, sizeof(U)) >= kRoom) wait();
      const Index used = divide_up(pinned_used_, sizeof(U));
      const Index piece = std::min(count - first, kRoom - used);
      pinned_used_ = (used + piece) * Index{sizeof(U)};
      f(first, reinterpret_cast<U*>(queue_.pinned) + used, piece);
      first += piece;
    }
  }

  Card& card_;
  Queue& queue_;
  int host_threads_;
  /// In bytes.
  mutable Index pinned_used_ = 0;
  mutable std::vector<Arrival> arrivals_;
  mutable KernelTimer timer_;
};

}  // namespace snmf::kernels::gpu
