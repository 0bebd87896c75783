#include "host/methods/study/coordinator.hpp"

#include <map>
#include <numeric>

#include "host/core/stopwatch.hpp"
#include "host/methods/study/unit.hpp"
#include "host/methods/study/work_queue.hpp"
#include "host/methods/study/worker_pool.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

using namespace std::chrono_literals;

/// MPI cannot wake a sleeping thread, and its own waits would spin on a core that a worker needs.
constexpr auto kPoll = 1ms;
constexpr auto kTick = 50ms;
constexpr double kCommitSeconds = 1;

class Coordinator {
 public:
  Coordinator(const Study& study, const StudyPlan& plan, StudyLog& store, Network* network,
              const Capacities& capacities, const std::function<bool(const StudyProgress&)>& on_progress)
      : study_(study),
        store_(store),
        network_(network),
        on_progress_(on_progress),
        free_places_(ranks_in_turn(capacities.units_at_once)),
        places_(std::ssize(free_places_)),
        pool_(study, plan),
        queue_(study, plan, store, std::reduce(capacities.workers.begin(), capacities.workers.end())) {
    const std::vector<Index> done = queue_.work_done();
    for (std::size_t cell = 0; cell < done.size(); ++cell) {
      progress_.restarts = progress_.resumed += done[cell];
      work_left_ += restart_weight(study.cells[cell]) *
                    static_cast<double>(study.instances * study.work_per_instance() - done[cell]);
    }
  }

  void run() {
    report();
    work_through(&WorkQueue::next_restarts);
    work_through(&WorkQueue::next_verdict);
    store_.commit();
  }

 private:
  void work_through(std::optional<Unit> (WorkQueue::*next)()) {
    std::optional<Unit> unit;
    for (Index running_cell = 0;;) {
      if (!unit) unit = (queue_.*next)();
      std::map<int, std::vector<Unit>> by_rank;
      for (; unit && !free_places_.empty(); free_places_.pop_front(), unit = (queue_.*next)()) {
        if (study_.is_timed && unit->cell != running_cell && std::ssize(free_places_) < places_) break;
        running_cell = unit->cell;
        by_rank[free_places_.front()].push_back(std::move(*unit));
      }
      for (auto& [rank, units] : by_rank)
        rank == 0 ? pool_.give(std::move(units)) : network_->send(rank, encode(units));
      if (std::ssize(free_places_) == places_) return;
      collect();
      report();
    }
  }

  void collect() {
    const auto message = network_ != nullptr ? network_->receive() : std::nullopt;
    if (message) keep(decode_result(message->bytes), message->from);
    if (auto result = pool_.take(message ? 0ms : (network_ != nullptr ? kPoll : kTick)))
      keep(std::move(*result), 0);
  }

  void keep(UnitResult result, int rank) {
    store_.add(result);
    free_places_.push_back(rank);
    if (result.unit.merges() && !result.unit.judges) return queue_.take_merged(std::move(result.unit));
    const Index count = study_.restarts == 0 ? result.unit.instances : result.unit.restarts();
    const double work = restart_weight(study_.cells[result.unit.cell]) * static_cast<double>(count);
    progress_.restarts += count;
    work_done_ += work;
    work_left_ -= work;
    if (work_done_ > 0) expected_end_ = watch_.seconds() * (1 + work_left_ / work_done_);
  }

  void report() {
    if (expected_end_) progress_.seconds_left = std::max(0.0, *expected_end_ - watch_.seconds());
    const bool goes_on = on_progress_(progress_);
    if (!goes_on || watch_.seconds() >= next_commit_) {
      store_.commit();
      next_commit_ = watch_.seconds() + kCommitSeconds;
    }
    if (!goes_on) throw Interrupted();
  }

  Stopwatch watch_;
  const Study& study_;
  StudyLog& store_;
  Network* network_;
  const std::function<bool(const StudyProgress&)>& on_progress_;
  /// A rank for each further unit that it can hold.
  std::deque<int> free_places_;
  Index places_;
  WorkerPool pool_;
  WorkQueue queue_;
  StudyProgress progress_;
  double work_done_ = 0;
  double work_left_ = 0;
  std::optional<double> expected_end_;
  double next_commit_ = kCommitSeconds;
};

}  // namespace

void coordinate_study(const Study& study, const StudyPlan& plan, StudyLog& store, Network* network,
                      const Capacities& capacities,
                      const std::function<bool(const StudyProgress&)>& on_progress) {
  Coordinator(study, plan, store, network, capacities, on_progress).run();
  if (network != nullptr) network->dismiss_others();
}

void serve_study(const Study& study, const StudyPlan& plan, Network& network) {
  WorkerPool pool(study, plan);
  for (;;) {
    while (const auto message = network.receive()) {
      if (message->is_dismissal()) return;
      pool.give(decode_units(message->bytes));
    }
    if (const auto result = pool.take(kPoll)) network.send(0, encode(*result));
  }
}

}  // namespace snmf
