#include "host/methods/study/worker_pool.hpp"

namespace snmf {

WorkerPool::WorkerPool(const Study& study, const StudyPlan& plan) : study_(study), plan_(plan) {
  for (int i = 0; i < plan.workers; ++i) {
    const kernels::Backend* const backend = plan.backends[i % plan.backends.size()];
    threads_.emplace_back([this, backend](const std::stop_token& stop) { work(*backend, stop); });
  }
  if (!plan.has_feeders()) return;
  const std::lock_guard lock(mutex_);
  idle_feeders_ = feeders_per_card(study) * std::ssize(plan.backends);
  for (Index i = 0; i < idle_feeders_; ++i) {
    const kernels::Backend* const gpu = plan.backends[i % plan.backends.size()];
    threads_.emplace_back([this, gpu](const std::stop_token& stop) { feed(*gpu, stop); });
  }
}

WorkerPool::~WorkerPool() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void WorkerPool::give(std::vector<Unit> units) {
  const std::lock_guard lock(mutex_);
  for (Unit& unit : units) pass_on(std::make_unique<UnitRun>(study_, plan_, std::move(unit)));
}

void WorkerPool::pass_on(std::unique_ptr<UnitRun> run) {
  if (run->is_done()) {
    reports.put(run->take_result());
  } else if (plan_.has_feeders() && run->waiting_slots() > 0) {
    for_device_.push_back(std::move(run));
  } else {
    for_host_.push_back(std::move(run));
    has_host_work_.notify_one();
  }
  has_device_work_.notify_all();
}

template <class F>
bool WorkerPool::without_lock(std::unique_lock<std::mutex>& lock, F f) {
  lock.unlock();
  try {
    f();
    lock.lock();
    return true;
  } catch (...) {
    lock.lock();
    reports.put_failure();
    return false;
  }
}

void WorkerPool::work(const kernels::Backend& backend, const std::stop_token& stop) {
  const std::function<bool()> is_cancelled = [&] { return stop.stop_requested(); };
  std::unique_lock lock(mutex_);
  while (has_host_work_.wait(lock, stop, [&] { return !for_host_.empty(); }) && !stop.stop_requested()) {
    std::unique_ptr<UnitRun> run = std::move(for_host_.front());
    for_host_.pop_front();
    ++busy_workers_;
    const bool has_worked = without_lock(lock, [&] {
      plan_.has_feeders() ? run->advance(backend, is_cancelled) : run->finish(backend, is_cancelled);
    });
    --busy_workers_;
    if (has_worked) pass_on(std::move(run));
  }
}

/// A narrow launch takes about as long as a full one, so a feeder waits while more units are on their way.
bool WorkerPool::is_worth_a_launch() const {
  Index slots = 0;
  for (const auto& run : for_device_) slots += run->waiting_slots();
  const bool is_host_idle = for_host_.empty() && busy_workers_ == 0;
  return slots > 0 &&
         (slots >= plan_.launch_slots || is_host_idle || 2 * std::ssize(for_device_) >= plan_.units_at_once);
}

/// This feeder's share of the waiting units.
WorkerPool::Runs WorkerPool::take_launch() {
  const Index most_units = kernels::divide_up(std::ssize(for_device_), idle_feeders_);
  Runs runs;
  for (Index slots = 0; std::ssize(runs) < most_units && slots < kMostFullLaunches * plan_.launch_slots;
       for_device_.pop_front()) {
    slots += for_device_.front()->waiting_slots();
    runs.push_back(std::move(for_device_.front()));
  }
  return runs;
}

void WorkerPool::feed(const kernels::Backend& gpu, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_device_work_.wait(lock, stop, [&] { return is_worth_a_launch(); }) && !stop.stop_requested()) {
    Runs runs = take_launch();
    std::vector<UnitRun*> launched;
    for (const auto& run : runs) launched.push_back(run.get());
    --idle_feeders_;
    if (!without_lock(lock, [&] { UnitRun::serve(gpu, launched); })) return;
    ++idle_feeders_;
    for (auto& run : runs) pass_on(std::move(run));
  }
}

}  // namespace snmf
