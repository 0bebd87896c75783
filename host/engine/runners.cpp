#include "host/engine/runners.hpp"

#include "host/core/stopwatch.hpp"
#include "host/engine/codec.hpp"
#include "snmf/errors.hpp"

namespace snmf {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RestartOrder, first, count, begun, given)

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

std::string Runners::encode(const RestartOrder& order) { return to_bytes(order); }
RestartOrder Runners::order_from(std::string_view bytes) { return from_bytes<RestartOrder>(bytes); }

std::string Runners::encode(const RunnerReport& report) {
  const BatchProgress& progress = report.progress;
  return to_bytes(nlohmann::json::array(
      {report.kind, report.first, progress.ended, progress.iteration, progress.lowest_error,
       progress.work_done, progress.work_left.value_or(-1), progress.size,
       report.finished ? ended_restarts(*report.finished) : report.in_progress}));
}

RunnerReport Runners::report_from(std::string_view bytes) {
  const auto fields = from_bytes<nlohmann::json>(bytes);
  const double work_left = fields[6];
  RunnerReport report{fields[0],
                      fields[1],
                      {fields[2], fields[3], fields[4], fields[5],
                       work_left < 0 ? std::nullopt : std::optional(work_left), fields[7]},
                      fields[8].get<std::deque<RunningRestart>>()};
  if (report.kind == RunnerReport::kFinished)
    report.finished = held_on_host(std::exchange(report.in_progress, {}));
  return report;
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
    reports.put_failure();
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
    if (is_snapshot_wanted())
      reports.put({RunnerReport::kSnapshot, order.first, progress, restarts.in_progress()});
    if (since_report.seconds() < kReportSeconds) return;
    since_report = {};
    reports.put({RunnerReport::kProgress, order.first, progress});
  };
  restarts.take_over(std::move(order.begun));
  const kernels::Factors* const given = order.given[kernels::kW].columns() > 0 ? &order.given : nullptr;
  for (Index done = 0; done < order.count;) {
    if (done > 0) tick({});
    auto finished = restarts.next(order.first + done, order.count - done, given, tick);
    done += std::ssize(finished->records());
    reports.put({RunnerReport::kFinished, order.first, {}, {}, std::move(finished)});
  }
}

}  // namespace snmf
