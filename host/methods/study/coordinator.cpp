#include "host/methods/study/coordinator.hpp"

#include <map>
#include <numeric>

#include "host/core/stopwatch.hpp"
#include "host/methods/study/unit.hpp"
#include "host/methods/study/unit_source.hpp"
#include "host/methods/study/worker_pool.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

constexpr double kCommitSeconds = 1;

class Coordinator {
 public:
  Coordinator(const Study& study, const StudyPlan& plan, StudyLog& store, Network* network,
              const Capacities& capacities, const std::function<bool(const StudyProgress&)>& on_progress)
      : study_(study),
        store_(store),
        on_progress_(on_progress),
        pool_(study, plan),
        queue_(pool_, network, capacities.units_at_once),
        units_(study, plan, store, std::reduce(capacities.workers.begin(), capacities.workers.end())) {
    const std::vector<Index> done = units_.work_done();
    for (std::size_t cell = 0; cell < done.size(); ++cell) {
      progress_.restarts = progress_.resumed += done[cell];
      work_left_ += restart_weight(study.cells[cell]) *
                    static_cast<double>(study.instances * study.work_per_instance() - done[cell]);
    }
  }

  void run() {
    report();
    work_through(&UnitSource::next_restarts);
    work_through(&UnitSource::next_verdict);
    store_.commit();
  }

 private:
  void work_through(std::optional<Unit> (UnitSource::*next)()) {
    std::optional<Unit> unit;
    for (Index running_cell = 0;;) {
      if (!unit) unit = (units_.*next)();
      std::map<int, std::vector<Unit>> by_rank;
      for (; unit && queue_.has_room(); unit = (units_.*next)()) {
        if (study_.is_timed && unit->cell != running_cell && !queue_.is_idle()) break;
        running_cell = unit->cell;
        by_rank[queue_.take_place()].push_back(std::move(*unit));
      }
      for (auto& [rank, units] : by_rank) queue_.send(rank, std::move(units));
      if (queue_.is_idle()) return;
      queue_.collect(std::bind_front(&Coordinator::keep, this));
      report();
    }
  }

  void keep(UnitResult result, int rank) {
    store_.add(result);
    queue_.free_place(rank);
    if (result.unit.merges() && !result.unit.judges) return units_.take_merged(std::move(result.unit));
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
  const std::function<bool(const StudyProgress&)>& on_progress_;
  WorkerPool pool_;
  WorkQueue<WorkerPool> queue_;
  UnitSource units_;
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
  serve_orders(WorkerPool(study, plan), network);
}

}  // namespace snmf
