#include "host/jobs/settings/unused.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/method.hpp"
#include "host/core/spelling.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/jobs/settings/schema.hpp"
#include "host/solve/plan.hpp"
#include "host/solve/verdict_budget.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// Completes "KEY has no use ...". Empty if the setting has a use.
using Reason = std::string;

/// When some settings have no use.
template <class... Facts>
struct Limit {
  /// Empty for all that have the setting.
  std::vector<std::string> jobs;
  /// A key may be nested, such as grid.momentum.
  std::vector<std::string> keys;
  Reason (*reason)(const Json& config, const Facts&... facts);
};

Reason when(bool holds, Reason reason) { return holds ? std::move(reason) : ""; }

bool lists(const Json& list, const Json& value) { return std::ranges::count(list, value) > 0; }

/// A fit's options, without reading its files. For a survey, those of its least constrained candidate.
Options model_in(Json config) {
  for (const char* key : {"sparseness_w", "sparseness_h"}) {
    if (const Json values = config[key]; values.is_array())
      config[key] = lists(values, nullptr) ? Json() : values.front();
  }
  config.emplace("rank", 1);
  Options options = factorize_options(config);
  // Any other solver takes the weights into X, and runs as it would without them.
  if (!config["weights"].is_null() &&
      (options.solver == Solver::kExtrapolated || options.solver == Solver::kMultiplicative ||
       !is_least_squares_but_for_weights(config)))
    options.weights = Matrix(1, 1);
  return options;
}

Reason without_iterations(const Json& config) {
  return when(config["max_iter"] == 0, "with a max_iter of 0");
}

Reason with_all_of_w_fixed(const Json& config) {
  return when(config.value("fixed_w", Json()) == config.value("rank", Json(1)),
              "with every column of W fixed");
}

/// Turning off what would not run anyway is granted, here and below.
Reason without_momentum(const Json& config) {
  const Options model = model_in(config);
  const Method method = method_for(working_loss(model), model.solver, true);
  if (!model.momentum) {
    return when(method.solver == Solver::kExtrapolated,
                "with the extrapolated solver, which is the multiplicative one with momentum");
  }
  if (!method.has_momentum) return fmt::format("with the {} solver", name_of(method.solver));
  return model.max_iter == 0 ? without_iterations(config) : with_all_of_w_fixed(config);
}

Reason without_refinement(const Json& config) {
  const Options model = model_in(config);
  if (!model.refine) return "";
  return model.tol == 0 ? "with a tol of 0, since no restart stops" : without_iterations(config);
}

Reason without_lone_penalty(const Json& config) {
  const Options model = model_in(config);
  const bool on_w = model.penalty_w.is_set();
  const bool on_h = model.penalty_h.is_set();
  if (!on_w && !on_h) return when(model.unit_norm, "without a penalty");
  if (on_w && on_h) return when(model.unit_norm, "with penalties on both factors");
  return when(on_h, with_all_of_w_fixed(config));
}

Reason without_verdict(const Json& config) {
  const Options model = model_in(config);
  if (model.verdict == Judge::kNever) return "without a verdict, which is turned off";
  return when(!gives_verdict(model, model.restarts),
              "without a verdict, which takes more than one restart or " + setting("verdict", "always"));
}

Reason with_unpolished_model(const Json& config) {
  const Options model = model_in(config);
  return when(model.polish > 0 && !problem_of({2, 2}, model).depends_only_on_product(),
              "with penalties or fixed columns of W");
}

Reason without_restarts(const Json& config) { return when(config["restarts"] == 0, "with restarts at 0"); }

/// The methods that a study's cells run, with momentum where they can have it.
std::vector<Method> methods_in(const Json& config) {
  const Json& grid = config["grid"];
  std::vector<Method> methods;
  for (const Json& loss : grid["loss"]) {
    for (const Json& solver : grid["solver"]) {
      for (const Json& beta : grid["beta"])
        methods.push_back(method_for(
            working_loss(field_from<Loss>(loss), optional_number(beta), !config["weights"].is_null()),
            field_from<Solver>(solver), true));
    }
  }
  return methods;
}

Reason without_solving(const Json& config) {
  const Json& grid = config["grid"];
  const Solver usual = method_for(field_from<Loss>(grid["loss"].front()), Solver::kAuto).solver;
  return when(grid["solver"] != Json::array({name_of(usual)}), without_restarts(config));
}

Reason without_momentum_in_any_cell(const Json& config) {
  return when(std::ranges::none_of(methods_in(config), &Method::has_momentum),
              "where no cell has the coordinate solver");
}

Reason without_loss(const Json& config, const char* loss) {
  return when(!lists(config["grid"]["loss"], loss), fmt::format("where no cell has the {} loss", loss));
}

Reason without_noise(const Json& config) {
  const Json& grid = config["grid"];
  return when(lists(grid["noise_kind"], "poisson") && grid["noise"] == Json::array({0}),
              "without grid.noise");
}

Reason without_planted_answer(const Json& config) {
  const Json& grid = config["grid"];
  const auto is_fitted = [&](const Json& rank) {
    return rank.is_null() || lists(grid["rank"], rank) || lists(grid["rank"], nullptr);
  };
  return when(!config["input"].is_null() || std::ranges::none_of(grid["planted_rank"], is_fitted),
              "where no cell has planted factors of its own rank");
}

Reason with_given_codes_in_blocks(bool is_in_blocks) {
  return when(is_in_blocks, "on the blocks path, which solves for H at once");
}

/// What the other settings rule out.
const std::vector<Limit<>>& limits_by_settings() {
  static const std::vector<Limit<>> limits{
      {{}, {"momentum"}, without_momentum},
      {{}, {"refine"}, without_refinement},
      {{}, {"tol"}, [](const Json& config) { return when(config["tol"] > 0, without_iterations(config)); }},
      {{}, {"unit_norm"}, without_lone_penalty},
      {{"factorize"}, {"sparseness_w", "scale_w"}, with_all_of_w_fixed},
      {{"factorize"}, {"polish", "rival_t", "rival_loss", "rival_cosine", "slack"}, without_verdict},
      {{"factorize"}, {"polish"}, with_unpolished_model},
      {{"factorize"},
       {"init_h"},
       [](const Json& config) { return with_given_codes_in_blocks(config["path"] == "blocks"); }},
      {{"factorize"},
       {"tf32"},
       [](const Json& config) { return when(config["path"] == "fused", "on the fused path"); }},
      {{"rank"},
       {"image_shape"},
       [](const Json& config) {
         return when(config["normalize"] == "none", "in a survey without normalize");
       }},
      {{"topics"},
       {"stop_words"},
       [](const Json& config) { return when(!config["stop_words_file"].is_null(), "with stop_words_file"); }},
      {{"certify"}, {"seed"}, without_restarts},
      {{"certify", "study"},
       {"device"},
       [](const Json& config) { return when(config["device"] != "cpu", without_restarts(config)); }},
      {{"study"},
       {"max_iter", "tol", "precision", "path", "polish", "rival_t", "rival_loss", "recovery_tolerance",
        "timed", "grid.init", "grid.momentum", "grid.l1_w", "grid.l1_h", "grid.l2_w", "grid.l2_h"},
       without_restarts},
      {{"study"}, {"grid.solver"}, without_solving},
      {{"study"}, {"grid.momentum"}, without_momentum_in_any_cell},
      {{"study"}, {"grid.beta"}, [](const Json& config) { return without_loss(config, "beta"); }},
      {{"study"}, {"grid.huber_delta"}, [](const Json& config) { return without_loss(config, "huber"); }},
      {{"study"}, {"grid.noise_kind"}, without_noise},
      {{"study"}, {"recovery_tolerance"}, without_planted_answer},
      {{"study"},
       {kReadingKeys.begin(), kReadingKeys.end()},
       [](const Json& config) { return when(config["input"].is_null(), "in a study without an input"); }},
      {{"simulation"}, {"paper_accepted"}, [](const Json& config) {
         return when(config["paper_count"].is_null(), "without paper_count");
       }}};
  return limits;
}

/// A replay keeps the settings of the job that it repeats, so its start is noted and not refused.
Reason without_first_restart(const Json& config) {
  const bool starts_only_first = config["init"] == "nndsvd" || config["init"] == "given";
  return when(starts_only_first && config["first_restart"] > 0,
              "without restart 0, the only one that it starts");
}

Reason with_documents_in_a_folder(const Json& config) {
  std::error_code absent;
  return when(std::filesystem::is_directory(path_in(config, "input"), absent), "for a folder of documents");
}

/// What is only noted, and is known before the data is read.
const std::vector<Limit<>>& limits_by_inputs() {
  static const std::vector<Limit<>> limits{
      {{"factorize"},
       {"init_w"},
       [](const Json& config) { return when(config["fixed_w"] == 0, without_first_restart(config)); }},
      {{"factorize"}, {"init_h"}, without_first_restart},
      {{"factorize"},
       {"init"},
       [](const Json& config) { return when(config["init"] == "nndsvd", without_first_restart(config)); }},
      {{"topics"}, {"text_field", "title_field"}, with_documents_in_a_folder}};
  return limits;
}

Reason without_dense_products_on_a_gpu(const Json& /*config*/, const FitFacts& fit) {
  if (fit.plan.device != Device::kCuda) return "on the CPU, which auto chose";
  if (fit.plan.path == Path::kFused) return "on the fused path";
  return when(fit.size.nonzeros > 0, "for a sparse matrix");
}

Reason with_too_much_to_polish(const Json& config, const FitFacts& fit) {
  const Options model = model_in(config);
  return when(
      model.polish > 0 && !polishes_as_they_come(problem_of(fit.size.shape, model, 0, fit.size.missing)),
      "for a matrix of this size");
}

/// What is only noted, and depends on the data or the machine.
const std::vector<Limit<FitFacts>>& limits_by_fit() {
  static const std::vector<Limit<FitFacts>> limits{
      {{},
       {"shrinkage"},
       [](const Json& config, const FitFacts& fit) {
         return when(config["shrinkage"] > 0 && fit.size.missing == 0, "here, since no entry is missing");
       }},
      {{}, {"tf32"}, without_dense_products_on_a_gpu},
      {{}, {"polish"}, with_too_much_to_polish},
      {{}, {"init_h"}, [](const Json&, const FitFacts& fit) {
         return with_given_codes_in_blocks(fit.plan.path == Path::kBlocks);
       }}};
  return limits;
}

/// Where a key that may be nested lies. `between` is what parts its levels.
Json::json_pointer pointer_to(std::string key, const char* between = "/") {
  if (const std::size_t dot = key.find('.'); dot != std::string::npos) key.replace(dot, 1, between);
  return Json::json_pointer("/" + key);
}

/// Collects the settings of a config that ask for something and have no use, each with its first reason.
class UnusedIn {
 public:
  struct Entry {
    std::string key;
    Reason reason;
  };

  /// A setting that is "on" by default asks for something only if it is among the `typed` ones.
  explicit UnusedIn(const Json& config, Json typed = Json::object())
      : config_(config), typed_(std::move(typed)), rules_(rules_of(config["job"])) {}

  template <class... Facts>
  UnusedIn& by(const std::vector<Limit<Facts...>>& limits, const Facts&... facts) {
    for (const auto& [jobs, keys, reason_in] : limits) {
      if (!jobs.empty() && std::ranges::count(jobs, config_["job"].get<std::string>()) == 0) continue;
      for (const std::string& key : keys) {
        if (!asks(key) || std::ranges::count(entries_, key, &Entry::key) > 0) continue;
        if (Reason reason = reason_in(config_, facts...); !reason.empty())
          entries_.push_back({key, std::move(reason)});
      }
    }
    return *this;
  }

  [[nodiscard]] std::vector<Entry> entries() const { return entries_; }

  [[nodiscard]] std::vector<std::string> notes() const {
    std::vector<std::string> notes(entries_.size());
    std::ranges::transform(entries_, notes.begin(), [](const Entry& entry) {
      return fmt::format("{} has no use {}", entry.key, entry.reason);
    });
    return notes;
  }

 private:
  [[nodiscard]] bool asks(const std::string& key) const {
    if (!config_.contains(pointer_to(key))) return false;
    const Json& value = config_[pointer_to(key)];
    const Json& usual = rules_[pointer_to(key, "/properties/")]["default"];
    if (value == "on") return typed_.contains(pointer_to(key));
    return value != usual && value != Json::array({usual});
  }

  const Json& config_;
  Json typed_;
  const Json& rules_;
  std::vector<Entry> entries_;
};

}  // namespace

void refuse_unused(const Json& config, const Json& typed) {
  // A saved config may name a card that this machine lacks, so its options are not even made.
  if (typed.empty()) return;
  for (const auto& [key, reason] : UnusedIn(config, typed).by(limits_by_settings()).entries()) {
    if (typed.contains(pointer_to(key))) {
      throw InputError(fmt::format("{} is {}, but it has no use {}; leave it out", key,
                                   brief(config[pointer_to(key)]), reason));
    }
  }
}

std::vector<std::string> notes_on_unused(const Json& config) {
  return UnusedIn(config).by(limits_by_settings()).by(limits_by_inputs()).notes();
}

std::vector<std::string> notes_on_unused(const Json& config, const FitFacts& fit) {
  return UnusedIn(config).by(limits_by_settings()).by(limits_by_inputs()).by(limits_by_fit(), fit).notes();
}

Json switches_in_force(const Json& config) {
  const Options model = model_in(config);
  const auto state = [](bool is_on) { return is_on ? "on" : "off"; };
  Json switches{{"momentum", state(problem_of({2, 2}, model).momentum)},
                {"refine", state(model.refine && without_refinement(config).empty())}};
  if (scale_for(model) != kernels::Scale::kFree)
    switches["unit_norm"] = state(model.unit_norm && without_lone_penalty(config).empty());
  return switches;
}

}  // namespace snmf
