// This process's share of a job's restarts: threads for each of its GPUs, or one for the CPU.
#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "host/core/work_queue.hpp"
#include "host/solve/restarts.hpp"

namespace snmf {

/// Neighbouring restarts for one runner. With a `count` of 0, it asks for a snapshot of the order at `first`.
struct RestartOrder {
  Index first = 0;
  Index count = 0;
  /// Those of them that a checkpoint held.
  std::deque<RunningRestart> begun;
  /// The start of restart 0, or empty.
  kernels::Factors given;
};

struct RunnerReport {
  enum Kind { kProgress, kSnapshot, kFinished };
  Kind kind = kProgress;
  /// Of the order.
  Index first = 0;
  BatchProgress progress = {};
  /// For kSnapshot: the restarts that follow those already reported as finished.
  std::deque<RunningRestart> in_progress = {};
  /// For kFinished: the order's next restarts.
  std::unique_ptr<kernels::FinishedRestarts> finished = nullptr;
};

/// A crew for a WorkQueue. Whatever is under way when it is destroyed is dropped.
class Runners {
 public:
  using Order = RestartOrder;
  using Report = RunnerReport;

  /// The placement and the data must outlive it.
  Runners(const Placement& placement, const kernels::ScaledData& data, int per_device = 1);
  ~Runners();
  Runners(const Runners&) = delete;
  Runners& operator=(const Runners&) = delete;

  void give(RestartOrder order);
  Mailbox<Report> reports;

  static std::string encode(const Order& order);
  static std::string encode(const Report& report);
  static Order order_from(std::string_view bytes);
  static Report report_from(std::string_view bytes);

 private:
  void work(Placement placement, const std::stop_token& stop);
  void run(RestartOrder order, Restarts& restarts, const std::stop_token& stop);

  const kernels::ScaledData& data_;
  std::mutex mutex_;
  std::condition_variable_any has_orders_;
  std::deque<RestartOrder> orders_;
  std::set<Index> wanted_snapshots_;
  std::vector<std::jthread> threads_;
};

}  // namespace snmf
