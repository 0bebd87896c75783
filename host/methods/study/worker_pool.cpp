#include "host/methods/study/worker_pool.hpp"

namespace snmf {

WorkerPool::WorkerPool(const Study& study, const StudyPlan& plan) : study_(study), plan_(plan) {
  for (int i = 0; i < plan.workers; ++i)
    workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
}

WorkerPool::~WorkerPool() {
  for (std::jthread& worker : workers_) worker.request_stop();
}

void WorkerPool::give(Unit unit) {
  const std::lock_guard lock(mutex_);
  units_.push_back(std::move(unit));
  has_units_.notify_one();
}

std::optional<UnitResult> WorkerPool::take(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  if (!has_results_.wait_for(lock, patience, [&] { return !results_.empty() || failure_; }))
    return std::nullopt;
  if (results_.empty()) std::rethrow_exception(failure_);
  UnitResult result = std::move(results_.front());
  results_.pop_front();
  return result;
}

void WorkerPool::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_units_.wait(lock, stop, [&] { return !units_.empty(); })) {
    Unit unit = std::move(units_.front());
    units_.pop_front();
    lock.unlock();
    try {
      UnitResult result = run_unit(study_, plan_, std::move(unit), [&] { return stop.stop_requested(); });
      lock.lock();
      results_.push_back(std::move(result));
    } catch (...) {
      if (!lock.owns_lock()) lock.lock();
      failure_ = std::current_exception();
    }
    has_results_.notify_one();
  }
}

}  // namespace snmf
