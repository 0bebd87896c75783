// This process's worker threads.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "host/core/blas.hpp"
#include "host/methods/study/unit.hpp"

namespace snmf {

/// Destroying the pool cancels the running units and discards their work.
class WorkerPool {
 public:
  WorkerPool(const Study& study, const StudyPlan& plan);
  ~WorkerPool();
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  void give(Unit unit);
  /// Waits at most this long. Rethrows what a worker threw.
  std::optional<UnitResult> take(std::chrono::milliseconds patience);

 private:
  void work(const std::stop_token& stop);

  const Study& study_;
  const StudyPlan& plan_;
  SerialBlas serial_;
  std::mutex mutex_;
  std::condition_variable_any has_units_;
  std::condition_variable has_results_;
  std::deque<Unit> units_;
  std::deque<UnitResult> results_;
  std::exception_ptr failure_;
  std::vector<std::jthread> workers_;
};

}  // namespace snmf
