#include "host/engine/runners.hpp"

#include "host/core/stopwatch.hpp"
#include "snmf/errors.hpp"

namespace snmf {

Runners::Runners(const Placement& placement, const kernels::ScaledData& data, int per_device) : data_(data) {
  for (const kernels::Backend* backend : placement.all_backends()) {
    Placement own = placement;
    own.backend = backend;
    own.others.clear();
    for (int i = 0; i < per_device; ++i)
      threads_.emplace_back([this, own](const std::stop_token& stop) { work(own, stop); });
  }
}

Runners::~Runners() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void Runners::give(RestartOrder order) {
  const std::lock_guard lock(mutex_);
  if (order.count == 0) return static_cast<void>(wanted_snapshots_.insert(order.first));
  orders_.push_back(std::move(order));
  has_orders_.notify_one();
}

std::optional<RunnerReport> Runners::take(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  if (!has_reports_.wait_for(lock, patience, [&] { return !reports_.empty() || failure_; }))
    return std::nullopt;
  if (failure_) std::rethrow_exception(failure_);
  RunnerReport report = std::move(reports_.front());
  reports_.pop_front();
  return report;
}

void Runners::send(RunnerReport report) {
  const std::lock_guard lock(mutex_);
  reports_.push_back(std::move(report));
  has_reports_.notify_one();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the thread's own copy, to which its Restarts refers
void Runners::work(Placement placement, const std::stop_token& stop) {
  try {
    std::unique_ptr<Restarts> restarts;
    for (;;) {
      std::unique_lock lock(mutex_);
      if (!has_orders_.wait(lock, stop, [&] { return !orders_.empty(); })) return;
      RestartOrder order = std::move(orders_.front());
      orders_.pop_front();
      lock.unlock();
      if (!restarts) restarts = restarts_on(placement, data_);
      run(std::move(order), *restarts, stop);
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
    has_reports_.notify_one();
  }
}

void Runners::run(RestartOrder order, Restarts& restarts, const std::stop_token& stop) {
  constexpr double kReportSeconds = 0.1;
  Stopwatch since_report;
  const auto is_snapshot_wanted = [&] {
    const std::lock_guard lock(mutex_);
    return wanted_snapshots_.erase(order.first) > 0;
  };
  const auto tick = [&](const BatchProgress& progress) {
    if (stop.stop_requested()) throw Interrupted();
    if (is_snapshot_wanted()) send({RunnerReport::kSnapshot, order.first, progress, restarts.in_progress()});
    if (since_report.seconds() < kReportSeconds) return;
    since_report = {};
    send({RunnerReport::kProgress, order.first, progress});
  };
  restarts.take_over(std::move(order.begun));
  const kernels::Factors* const given = order.given[kernels::kW].columns() > 0 ? &order.given : nullptr;
  for (Index done = 0; done < order.count;) {
    if (done > 0) tick({});
    auto finished = restarts.next(order.first + done, order.count - done, given, tick);
    done += std::ssize(finished->records());
    send({RunnerReport::kFinished, order.first, {}, {}, std::move(finished)});
  }
}

}  // namespace snmf
