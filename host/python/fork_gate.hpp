// OpenBLAS has a lock that a fork does not release. If another thread's job held it, the child's first
// product would wait for ever. So a fork waits until the other jobs have paused, which they do whenever they
// report progress.
#pragma once

#include <atomic>
#include <thread>

#include "host/core/stopwatch.hpp"

namespace snmf::python {

class ForkGate {
 public:
  /// While one lives, its thread counts as computing. It must not hold the GIL, which a forking thread has.
  struct Computing {
    Computing() { enter(); }
    ~Computing() { --computing_; }
    Computing(const Computing&) = delete;
    Computing& operator=(const Computing&) = delete;
  };

  /// Suspends a Computing, and lets a waiting fork go ahead.
  struct Paused {
    Paused() { --computing_; }
    ~Paused() { enter(); }
    Paused(const Paused&) = delete;
    Paused& operator=(const Paused&) = delete;
  };

  // For pthread_atfork.
  static void close() {
    // Some stages do not report for long, and the lock is seldom held.
    constexpr double kMostSeconds = 2;
    is_closed_ = true;
    for (const Stopwatch watch; computing_ > 0 && watch.seconds() < kMostSeconds;) nap();
  }
  static void open_in_parent() { is_closed_ = false; }
  static void open_in_child() { is_closed_ = false, computing_ = 0; }

 private:
  static void nap() { std::this_thread::sleep_for(std::chrono::microseconds(100)); }

  static void enter() {
    for (++computing_; is_closed_; ++computing_) {
      --computing_;
      while (is_closed_) nap();
    }
  }

  static inline std::atomic<int> computing_ = 0;
  static inline std::atomic<bool> is_closed_ = false;
};

}  // namespace snmf::python
