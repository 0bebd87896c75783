// Takes one instance out of a study's store.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "host/core/hash.hpp"
#include "host/core/scan.hpp"
#include "host/io/arrays/npy.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/stored_reading.hpp"
#include "host/jobs/study_input.hpp"
#include "host/methods/study/study_choice.hpp"
#include "host/report/result_files.hpp"
#include "host/results/study_store.hpp"
#include "host/results/verdict_files.hpp"
#include "host/solve/recheck.hpp"
#include "host/uniqueness/mixing.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// A study of that instance's cell alone, and the instance made again.
class RemadeInstance {
 public:
  RemadeInstance(const std::filesystem::path& folder, const StoredInstance& stored, Index number,
                 const JobContext& context)
      : config_(config_of(folder, stored)) {
    if (config_["input"].is_string()) {
      grid_ = input_.emplace(config_, context).load({}, context.monitor());
      const Json begun = OutputFolder::job_in(folder);
      if (begun.value("data_hash", Json()) != input_->dataset().hash)
        refuse_file(path_in(config_, "input"), "is not the data that the study had");
      Json now = begun;
      input_->model_files().add_hashes_to(now);
      if (now != begun) throw InputError("weights or init_w is not the file that the study had");
    } else {
      grid_ = study_of(config_, std::nullopt,
                       stored.given ? [given = *stored.given](Index) { return given; } : GivenFactors());
    }
    instance = plant_instances(grid_.study, 0, number, 1).front();
    data = grid_.study.data_of(0, instance.planted.x);
  }

  [[nodiscard]] Judgement judged(const StoredInstance& stored) const {
    Resources resources;
    resources.device = Device::kCpu;
    Placement placement = plan_study(grid_.study, resources).placements.front();
    placement.problem.instance = instance.number;
    return judge_instance(instance, *data, placement,
                          stored.tally ? *stored.tally : tally_of_planted(instance));
  }

  /// A factorization whose restarts are the study's own.
  [[nodiscard]] Json replay(const StoredInstance& stored) const {
    const Json& cell = grid_.cell_settings.front();
    Json config{{"job", "factorize"}, {"input", "X.npy"}};
    for (const char* key : kReadingKeys) {
      if (grid_.study.data && config_.contains(key)) config[key] = config_[key];
    }
    for (const char* key : {"input", "transpose", "weights", "init_w", "fixed_w"}) {
      if (input_) config[key] = config_[key];
    }
    if (data->missing_entries) config["shrinkage"] = data->shrinkage;
    for (const char* key : {"rank", "sparseness_w", "sparseness_h", "loss", "solver", "momentum", "init"})
      config[key] = cell[key];
    if (config_["fixed_w"] > 0) config["init"] = name_of(Init::kGiven);
    for (const char* key : kModelKeys) {
      if (!cell.value(key, Json()).is_null()) config[key] = cell[key];
    }
    for (const char* key :
         {"seed", "max_iter", "tol", "precision", "polish", "rival_t", "rival_loss", "rival_cosine"})
      config[key] = config_[key];
    // Under nndsvd a study's restarts all have one start.
    config.update({{"instance", instance.number},
                   {"restarts", cell["init"] == "nndsvd" ? 1 : std::max<Index>(1, stored.restarts)},
                   {"path", name_of(grid_.study.cells.front().options.path)},
                   {"refine", "off"},
                   {"device", name_of(stored.device)}});
    return config;
  }

  StudyInstance instance;
  std::optional<kernels::ScaledData> data;

 private:
  static Json config_of(const std::filesystem::path& folder, const StoredInstance& stored) {
    const Json summary = read_summary(folder);
    Json config = read_json_object(folder / "config.json", std::uintmax_t{16} << 20);
    // The manifest has what the study really ran with, even if config.json has been edited.
    config.update(OutputFolder::job_in(folder));
    for (const char* key :
         {"data_hash", "weights_hash", "init_w_hash", "planted_w", "planted_h", "instances"})
      config.erase(key);
    config["restarts"] = stored.restarts;
    Json& grid = config["grid"] = stored.settings;
    if (!config.value("input", Json()).is_string()) return settle_config(config);
    grid.erase("rows"), grid.erase("columns");
    return settle_config(as_it_was_read(config, summary, input_format(path_in(config, "input"))));
  }

  Json config_;
  std::optional<StudyInput> input_;
  StudyGrid grid_;
};

void write_arrays(const std::filesystem::path& study, const char* job, const Files& files,
                  const Json& identity, const JobContext& context) {
  OutputFolder::Claim claim{identity, {}, {study / kStoreName}, context.overwrite};
  claim.job["job"] = job;
  for (const auto& [name, content] : files) claim.names.push_back(name);
  OutputFolder(context.out, claim).write(files);
  context.print("wrote {} into {}\n", fmt::join(claim.names, ", "), context.out.string());
}

}  // namespace

void run_witness(const std::filesystem::path& study, Index cell, Index instance, const JobContext& context) {
  StoredInstance stored = stored_instance(study, cell, instance);
  std::map<std::string, std::string>& arrays = stored.evidence;
  if (arrays.empty()) {
    throw InputError(fmt::format(
        "the study has no witness for cell {}, instance {}; instances.csv shows which are not_unique", cell,
        instance));
  }
  if (const auto mixing = arrays.extract("mixing")) {
    const RemadeInstance remade(study, stored, instance, context);
    const Factors& planted = remade.instance.planted.planted;
    const auto open = [&] { return std::make_unique<std::istringstream>(mixing.mapped()); };
    const Matrix q(open_npy({study / kStoreName, mixing.mapped().size(), open}).load().view());
    const std::optional<Factors> other = q.shape() == Shape{planted[kW].columns(), planted[kW].columns()}
                                             ? witness_by_mixing(planted, q)
                                             : std::nullopt;
    if (!other) refuse_file(study / kStoreName, "has a damaged witness");
    const Factors solution = in_data_units(planted, *remade.data);
    const Factors witness = in_data_units(*other, *remade.data);
    arrays = {{"X", npy_bytes(remade.instance.planted.x)},
              {"W", npy_bytes(solution[kW])},
              {"H", npy_bytes(solution[kH].transposed())},
              {"witness_W", npy_bytes(witness[kW])},
              {"witness_H", npy_bytes(witness[kH].transposed())}};
  }
  Files files;
  Json identity{{"job", nullptr}};
  for (auto& [name, bytes] : arrays)
    identity[name + "_hash"] = hash_of_bytes(bytes), files[name + ".npy"] = std::move(bytes);
  write_arrays(study, "witness", files, identity, context);
}

void run_instance(const std::filesystem::path& study, Index cell, Index instance, const JobContext& context) {
  const StoredInstance stored = stored_instance(study, cell, instance);
  const RemadeInstance remade(study, stored, instance, context);
  Judgement judgement = remade.judged(stored);
  Verdict& verdict = judgement.verdict;
  if (judgement.proof && verdict.uniqueness == Uniqueness::kUnique)
    verdict.certificate = checker::to_text(judgement.proof->certificate, judgement.solution[kW].columns());
  const auto& [x, planted] = remade.instance.planted;
  const Json config = remade.replay(stored);
  Json summary = verdict_summary(verdict);
  summary.update({{"cell", cell},
                  {"instance", instance},
                  {"data_hash", x.rows() > 0 ? Json(hash_of_matrix(x.view()))
                                             : OutputFolder::job_in(study)["data_hash"]}});
  Files files = job_files(config, summary);
  files.merge(verdict_files(verdict));
  const Factors solution = in_data_units(judgement.solution, *remade.data);
  files["W.npy"] = npy_bytes(solution[kW]);
  files["H.npy"] = npy_bytes(solution[kH].transposed());
  if (x.rows() > 0) {
    files["X.npy"] = npy_bytes(x);
    files["planted_W.npy"] = npy_bytes(planted[kW]);
    files["planted_H.npy"] = npy_bytes(planted[kH].transposed());
  }
  context.print("{}", describe(verdict));
  write_arrays(study, "instance", files,
               {{"config_hash", hash_of_bytes(json_file_text(config))}, {"data_hash", summary["data_hash"]}},
               context);
}

}  // namespace snmf
