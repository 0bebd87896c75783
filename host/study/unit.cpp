#include "host/study/unit.hpp"

#include <algorithm>

#include "host/analysis/examiner.hpp"
#include "host/engine/backends.hpp"
#include "host/engine/codec.hpp"
#include "host/engine/restarts.hpp"
#include "host/engine/stopwatch.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

class UnitRun {
 public:
  UnitRun(const Study& study, const StudyPlan& plan, Unit unit, const std::function<bool()>& is_cancelled)
      : study_(study),
        cell_(study.cells.at(unit.cell)),
        placement_(plan.placements.at(unit.cell)),
        unit_(std::move(unit)),
        is_cancelled_(is_cancelled) {}

  UnitResult run() && {
    check_cancelled();
    const Stopwatch watch;
    placement_.problem.instance = unit_.first_instance;
    if (cell_.recipe) {
      // One thread plants a matrix, so a large one is better made on the CPU.
      const kernels::Backend& planter =
          placement_.plan.path == Path::kFused ? *placement_.backend : *cpus().front();
      matrices_ =
          planter.plant(*cell_.recipe, unit_.first_instance, unit_.instances, placement_.problem.threads);
    }
    if (unit_.instances > 1 && unit_.restarts() > 0) {
      together_ =
          matrices_->solve(placement_.problem, unit_.block + unit_.done, unit_.until - unit_.done, nullptr);
    }
    result_.solve_seconds = watch.seconds();
    unit_.censuses.resize(unit_.instances);
    for (Index i = 0; i < unit_.instances; ++i) work_on(i);
    if (unit_.restarts() == 0) unit_.censuses.clear();
    result_.analysis_seconds = watch.seconds() - result_.solve_seconds;
    result_.unit = std::move(unit_);
    return std::move(result_);
  }

 private:
  void check_cancelled() const {
    if (is_cancelled_()) throw Interrupted();
  }

  void work_on(Index i) {
    check_cancelled();
    Subject subject{
        unit_.cell, unit_.first_instance + i, {}, cell_.recipe && cell_.recipe->rank == cell_.options.rank};
    if (matrices_) subject.planted = matrices_->instance(i);
    const kernels::ScaledData data = study_.data ? *study_.data : scale_data(subject.planted.x.view(), 1);
    placement_.problem.instance = subject.number;

    Census census = unit_.done > 0 ? from_bytes<Census>(unit_.censuses[i]) : Census{};
    if (unit_.restarts() > 0) {
      add_restarts(census, subject, data, i);
      unit_.censuses[i] = to_bytes(census);
    }
    if (unit_.judges) result_.findings.push_back(finding_of(subject, data, placement_, std::move(census)));
  }

  void add_restarts(Census& census, const Subject& subject, const kernels::ScaledData& data, Index i) {
    Examiner examiner(
        data, placement_.problem,
        {true, cell_.options.polish, cell_.options.rival.loss,
         subject.has_truth ? &subject.planted.planted : nullptr, study_.recovery_tolerance, unit_.block});
    if (unit_.done == 0 && subject.has_truth) examiner.add_planted(census);
    const Index count = unit_.until - unit_.done;
    if (together_) return examiner.add(census, *together_, i * count, count);
    const auto restarts = restarts_on(placement_, data);
    while (census.restarts < unit_.until) {
      check_cancelled();
      const Stopwatch watch;
      const auto endings = restarts->next(unit_.block + census.restarts, unit_.until - census.restarts,
                                          nullptr, [&](const BatchProgress&) { check_cancelled(); });
      result_.solve_seconds += watch.seconds();
      examiner.add(census, *endings, 0, std::ssize(endings->records()));
    }
  }

  const Study& study_;
  const Cell& cell_;
  Placement placement_;
  Unit unit_;
  const std::function<bool()>& is_cancelled_;
  std::unique_ptr<kernels::Matrices> matrices_;
  /// Every instance's restarts, if they ran as one batch.
  std::unique_ptr<kernels::Endings> together_;
  UnitResult result_;
};

}  // namespace

UnitResult run_unit(const Study& study, const StudyPlan& plan, Unit unit,
                    const std::function<bool()>& is_cancelled) {
  return UnitRun(study, plan, std::move(unit), is_cancelled).run();
}

std::string merged_census(
    const std::function<void(const std::function<void(std::string_view)>&)>& for_each_block) {
  std::optional<Census> whole;
  for_each_block([&](std::string_view bytes) {
    if (whole) {
      whole->merge(from_bytes<Census>(bytes));
    } else {
      whole = from_bytes<Census>(bytes);
    }
  });
  return to_bytes(whole.value());
}

}  // namespace snmf
