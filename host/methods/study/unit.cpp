#include "host/methods/study/unit.hpp"

#include <algorithm>

#include "host/core/json.hpp"
#include "host/core/stopwatch.hpp"
#include "host/engine/codec.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/restarts.hpp"
#include "host/uniqueness/restart_classifier.hpp"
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
    unit_.tallies.resize(unit_.instances);
    for (Index i = 0; i < unit_.instances; ++i) work_on(i);
    if (unit_.restarts() == 0) unit_.tallies.clear();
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
    StudyInstance instance{
        unit_.cell, unit_.first_instance + i, {}, cell_.recipe && cell_.recipe->rank == cell_.options.rank};
    if (matrices_) instance.planted = matrices_->instance(i);
    const kernels::ScaledData data = study_.data ? *study_.data : scale_data(instance.planted.x.view(), 1);
    placement_.problem.instance = instance.number;

    RestartTally tally = unit_.done > 0 ? from_bytes<RestartTally>(unit_.tallies[i]) : RestartTally{};
    if (unit_.restarts() > 0) {
      add_restarts(tally, instance, data, i);
      unit_.tallies[i] = to_bytes(tally);
    }
    if (unit_.judges) result_.findings.push_back(finding_of(instance, data, placement_, std::move(tally)));
  }

  void add_restarts(RestartTally& tally, const StudyInstance& instance, const kernels::ScaledData& data,
                    Index i) {
    RestartClassifier classifier(
        data, placement_.problem,
        {true, cell_.options.polish, cell_.options.rival.loss,
         instance.has_truth ? &instance.planted.planted : nullptr, study_.recovery_tolerance, unit_.block});
    if (unit_.done == 0 && instance.has_truth) classifier.add_planted(tally);
    const Index count = unit_.until - unit_.done;
    if (together_) return classifier.add(tally, *together_, i * count, count);
    const auto restarts = restarts_on(placement_, data);
    while (tally.restarts < unit_.until) {
      check_cancelled();
      const Stopwatch watch;
      const auto endings = restarts->next(unit_.block + tally.restarts, unit_.until - tally.restarts, nullptr,
                                          [&](const BatchProgress&) { check_cancelled(); });
      result_.solve_seconds += watch.seconds();
      classifier.add(tally, *endings, 0, std::ssize(endings->records()));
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

// The library's CBOR strings carry any bytes, UTF-8 or not.
Json as_json(const Unit& unit) {
  return Json::array({unit.cell, unit.first_instance, unit.instances, unit.block, unit.done, unit.until,
                      unit.judges, unit.tallies});
}

Unit as_unit(const Json& json) {
  return {json[0], json[1], json[2], json[3], json[4], json[5], json[6], json[7]};
}

std::string bytes_of(const Json& json) {
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

}  // namespace

UnitResult run_unit(const Study& study, const StudyPlan& plan, Unit unit,
                    const std::function<bool()>& is_cancelled) {
  return UnitRun(study, plan, std::move(unit), is_cancelled).run();
}

std::string merged_tally(
    const std::function<void(const std::function<void(std::string_view)>&)>& for_each_block) {
  std::optional<RestartTally> whole;
  for_each_block([&](std::string_view bytes) {
    if (whole) {
      whole->merge(from_bytes<RestartTally>(bytes));
    } else {
      whole = from_bytes<RestartTally>(bytes);
    }
  });
  return to_bytes(whole.value());
}

std::string encode(const Unit& unit) { return bytes_of(as_json(unit)); }

Unit decode_unit(std::string_view bytes) { return as_unit(Json::from_cbor(bytes)); }

std::string encode(const UnitResult& result) {
  Json findings = Json::array();
  for (const Finding& finding : result.findings) {
    Json fields{{"evidence", to_bytes(finding.evidence)}};
    for_each_column(finding, [&](const char* name, const auto& field) { fields[name] = json_of(field); });
    findings.push_back(std::move(fields));
  }
  return bytes_of(
      Json::array({as_json(result.unit), findings, result.solve_seconds, result.analysis_seconds}));
}

UnitResult decode_result(std::string_view bytes) {
  const Json json = Json::from_cbor(bytes);
  UnitResult result{as_unit(json[0]), {}, json[2], json[3]};
  for (const Json& fields : json[1]) {
    Finding& finding = result.findings.emplace_back();
    finding.evidence = from_bytes<decltype(finding.evidence)>(fields["evidence"].get<std::string>());
    for_each_column(finding, [&]<class Field>(const char* name, Field& field) {
      field = field_from<Field>(fields[name]);
    });
  }
  return result;
}

}  // namespace snmf
