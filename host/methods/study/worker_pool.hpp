// This process's threads for a study: workers for the host's part, and feeders for each GPU.
//
// A unit passes back and forth between them. A feeder takes its share of the units that wait for restarts,
// whatever their cells, and serves them with one launch, while the workers analyse the units of the launch
// before.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "host/core/blas.hpp"
#include "host/core/work_queue.hpp"
#include "host/methods/study/unit.hpp"

namespace snmf {

/// A crew for a WorkQueue. Work that is under way when it is destroyed is dropped.
class WorkerPool {
 public:
  using Order = std::vector<Unit>;
  using Report = UnitResult;

  WorkerPool(const Study& study, const StudyPlan& plan);
  ~WorkerPool();
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  /// Units that are given together can share a launch.
  void give(std::vector<Unit> units);
  Mailbox<Report> reports;

  static std::string encode(const auto& order_or_report) { return snmf::encode(order_or_report); }
  static Order order_from(std::string_view bytes) { return decode_units(bytes); }
  static Report report_from(std::string_view bytes) { return decode_result(bytes); }

 private:
  using Runs = std::deque<std::unique_ptr<UnitRun>>;

  void work(const kernels::Backend& backend, const std::stop_token& stop);
  void feed(const kernels::Backend& gpu, const std::stop_token& stop);
  [[nodiscard]] bool is_worth_a_launch() const;
  Runs take_launch();
  /// Under the lock: puts a unit where it has to go next.
  void pass_on(std::unique_ptr<UnitRun> run);
  /// Runs f without the lock, and reports what it throws. Returns whether it succeeded.
  template <class F>
  bool without_lock(std::unique_lock<std::mutex>& lock, F f);

  const Study& study_;
  const StudyPlan& plan_;
  SerialBlas serial_;
  std::mutex mutex_;
  std::condition_variable_any has_host_work_;
  std::condition_variable_any has_device_work_;
  Runs for_host_;
  Runs for_device_;
  Index busy_workers_ = 0;
  Index idle_feeders_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace snmf
