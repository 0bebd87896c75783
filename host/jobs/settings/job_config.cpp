#include "host/jobs/settings/job_config.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <regex>

#include "host/core/spelling.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/settings/schema.hpp"
#include "host/jobs/settings/unused.hpp"
#include "host/report/methods.hpp"
#include "host/results/verdict_files.hpp"
#include "host/solve/backends.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

void anchor_paths(Json& config, const std::filesystem::path& base) {
  for (const std::string& name : path_keys(kind_of(config).name)) {
    if (!config.contains(name) || !config[name].is_string()) continue;
    const auto text = config[name].get<std::string>();
    if (text.empty() || text.find('\0') != std::string::npos) {
      throw InputError(fmt::format("{} is {}; use a path", name, brief(text)));
    }
    std::error_code unreachable;
    const std::filesystem::path path = std::filesystem::absolute(base / text);
    const std::filesystem::path folder = std::filesystem::canonical(path.parent_path(), unreachable);
    config[name] = (unreachable ? path : folder / path.filename()).string();
  }
}

/// `key` may be a path, such as grid.rank.
void set_value(Json& object, const Json& rules, const std::string& key, const std::string& text) {
  const std::string outer = key.substr(0, key.find('.'));
  const Json rule = rules.value(outer, Json::object());
  if (outer == key || !rule.contains("properties")) {
    object[key] = value_from_text(rules.value(key, Json::object()), text);
    return;
  }
  if (!object[outer].is_object()) object[outer] = Json::object();
  set_value(object[outer], rule["properties"], key.substr(outer.size() + 1), text);
}

BandOptions band_options(const Json& config) {
  const double slack = config.value("slack", 0.0);
  return {config.value("bands", false) || slack > 0, slack};
}

ImageOptions image_options(const Json& settings) {
  return {image_size(settings, "resize"), settings.value("color", Json()) == "rgb",
          settings.value("image_order", Json()) == "row", settings.value("skip_unreadable", false)};
}

/// What the config's user wrote. That is nothing if it spells out so many settings that snmf itself must have
/// saved it. Such a config still runs, though a release may have accepted a setting in it that has no use.
Json typed_in(const Json& config) {
  constexpr std::size_t kMostTyped = 19;
  const bool is_saved =
      config.size() > kMostTyped || 4 * config.size() >= 3 * rules_of(kind_of(config).name).size();
  return is_saved ? Json::object() : config;
}

Json settled_with(const Json& config, const Json& typed) {
  Json settled = checked(config);
  anchor_paths(settled, ".");
  // With weights under least squares, the solver depends on what their file holds. See load_fit.
  const bool awaits_weights =
      settled.value("weights", Json()).is_string() && is_least_squares_but_for_weights(settled);
  if (settled.value("solver", Json()) == "auto" && !awaits_weights)
    settled["solver"] = name_of(method_for(working_loss_of(settled), Solver::kAuto).solver);
  if (const auto settle = kind_of(settled).settle) settle(settled);
  refuse_unused(settled, typed);
  return settled;
}

bool is_sound_alone(const Json& config) {
  try {
    settle_config(config);
  } catch (const InputError&) {
    return false;
  }
  return true;
}

}  // namespace

std::optional<double> optional_number(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

Resources resources_of(const Json& config) {
  Resources resources;
  const std::string device = config.value("device", "auto");
  const std::size_t colon = device.find(':');
  resources.device = value_named<Device>(device.substr(0, colon)).value_or(Device::kAuto);
  if (colon != std::string::npos) resources.gpu = std::stoi(device.substr(colon + 1));
  if (resources.gpu && !gpus().backends.empty() && *resources.gpu >= gpus().backends.size()) {
    throw InputError(fmt::format("device is {}, but the visible GPUs are numbered from 0 to {}", device,
                                 gpus().backends.size() - 1));
  }
  resources.threads = config.value("threads", 0);
  const Json limit = config.value("memory_limit", Json());
  if (!limit.is_null())
    resources.memory_limit = parse_size(limit.is_string() ? limit.get<std::string>() : limit.dump());
  return resources;
}

Json settle_config(const Json& config) { return settled_with(config, typed_in(config)); }

Json with_overrides(Json config, const std::vector<std::string>& overrides) {
  for (const std::string& assignment : overrides) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) throw InputError(fmt::format("--set {}: use key=value", assignment));
    set_value(config, rules_of(kind_of(config).name), assignment.substr(0, equals),
              assignment.substr(equals + 1));
  }
  return config;
}

Json load_config(const std::filesystem::path& path, const std::vector<std::string>& overrides) {
  Json file = read_json_object(path);
  anchor_paths(file, path.parent_path());
  const Json config = with_overrides(file, overrides);
  try {
    // An override cannot take a setting out of the file, so one that it leaves without a use is only noted.
    const bool is_changed = !overrides.empty() && is_sound_alone(file);
    return settled_with(
        config, is_changed ? with_overrides({{"job", kind_of(config).name}}, overrides) : typed_in(config));
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{}{}: {}", path.string(), overrides.empty() ? "" : " with your changes", error.what()));
  }
}

bool is_least_squares_but_for_weights(const Json& config) {
  return kernels::is_least_squares(working_loss(choice_in(config, "loss", Loss::kFrobenius),
                                                optional_number(config.value("beta", Json())), false));
}

bool keeps_negatives(const Json& config) { return config.value("negative", "") == "keep"; }

Options factorize_options(const Json& config) {
  Options options;
  options.rank = config["rank"];
  options.sparseness_w = optional_number(config["sparseness_w"]);
  options.sparseness_h = optional_number(config["sparseness_h"]);
  options.loss = choice_in(config, "loss", options.loss);
  options.solver = choice_in(config, "solver", options.solver);
  options.momentum = config.value("momentum", "off") == "on";
  options.refine = config.value("refine", "off") == "on";
  options.shrinkage = optional_number(config.value("shrinkage", Json()));
  options.rival = {config.value("rival_t", options.rival.t), config.value("rival_loss", options.rival.loss),
                   config.value("rival_cosine", options.rival.cosine)};
  options.tf32 = config.value("tf32", false);
  options.restarts = config["restarts"];
  options.seed = config["seed"];
  options.max_iter = config["max_iter"];
  options.tol = config["tol"];
  options.precision = choice_in(config, "precision", options.precision);
  options.path = choice_in(config, "path", options.path);
  options.polish = config.value("polish", options.polish);
  options.resources = resources_of(config);
  options.keeps_negatives = keeps_negatives(config);
  options.init = choice_in(config, "init", options.init);
  options.first_restart = config.value("first_restart", options.first_restart);
  options.verdict = choice_in(config, "verdict", options.verdict);
  options.instance = config.value("instance", options.instance);
  options.bands = band_options(config);
  options.bootstrap = config.value("bootstrap", options.bootstrap);
  options.time_limit = optional_number(config.value("time_limit", Json()));
  options.beta = optional_number(config.value("beta", Json()));
  options.huber_delta = optional_number(config.value("huber_delta", Json()));
  options.penalty_w = {config.value("l1_w", 0.0), config.value("l2_w", 0.0)};
  options.penalty_h = {config.value("l1_h", 0.0), config.value("l2_h", 0.0)};
  options.unit_norm = config.value("unit_norm", "on") == "on";
  options.fixed_w = config.value("fixed_w", options.fixed_w);
  options.w_sums_to_one = config.value("scale_w", "norm") == "sum";
  return options;
}

TransformOptions transform_options(const Json& config) {
  const auto number = [&](const char* key) { return optional_number(config.value(key, Json())); };
  return {choice_in(config, "loss", Loss::kFrobenius),
          resources_of(config),
          number("beta"),
          number("huber_delta"),
          {number("l1_h").value_or(0), number("l2_h").value_or(0)},
          number("outlier_cut"),
          keeps_negatives(config)};
}

CertifyOptions certify_options(const Json& config) {
  const auto [fixed_w, fixed_h] = held_sides(config);
  return {fixed_w, fixed_h, config["restarts"], config["seed"], resources_of(config), band_options(config)};
}

ProjectOptions project_options(const Json& config) {
  return {config["along"] == "rows" ? Along::kRows : Along::kColumns,
          optional_number(config["sparseness"]),
          optional_number(config["l1"]),
          optional_number(config["l2"]),
          choice_in(config, "precision", Precision::kFloat64),
          resources_of(config)};
}

ReadOptions read_options(const Json& config) {
  const auto mark = [&](const char* key) -> std::optional<char> {
    const std::map<Json, char> marks{{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'},
                                     {"space", ' '}, {"bar", '|'},       {"point", '.'}};
    return config[key] == "auto" ? std::nullopt : std::optional(marks.at(config[key]));
  };
  const auto answer = [&](const char* key, const char* open, const char* yes) {
    return config[key] == open ? std::nullopt : std::optional(config[key] == yes);
  };
  const auto list = [&](const char* key) {
    return config[key].is_null() ? "" : config[key].get<std::string>();
  };
  ReadOptions options{.images = image_options(config),
                      .zeroes_negatives = config.value("negative", "") == "zero"};
  if (!config["variable"].is_null()) options.variable = config["variable"].get<std::string>();
  options.table = {.delimiter = mark("delimiter"),
                   .decimal = mark("decimal"),
                   .header = answer("header", "auto", "yes"),
                   .row_labels = answer("row_labels", "auto", "yes"),
                   .keeps_totals = answer("totals", "ask", "keep"),
                   .encoding = config["encoding"],
                   .skip_lines = config["skip_lines"]};
  options.choices = {{list("keep_rows"), list("drop_rows")}, {list("keep_columns"), list("drop_columns")}};
  options.knows_image_shape = image_layout(config).has_value();
  options.resources = resources_of(config);
  if (!config["label_columns"].is_null()) options.table.label_columns = config["label_columns"].get<Index>();
  return options;
}

InputSettings input_settings(const Json& config) {
  return {path_in(config, "input"),
          read_options(config),
          config.value("transpose", false),
          config.value("normalize", "none") != "none",
          image_layout(config),
          resources_of(config),
          keeps_negatives(config)};
}

std::filesystem::path path_in(const Json& config, const char* key) {
  return config[key].is_null() ? "" : config[key].get<std::string>();
}

std::optional<ImageLayout> image_layout(const Json& settings) {
  const std::optional<Shape> shape = image_size(settings, "image_shape");
  return shape ? std::optional(image_options(settings).layout(*shape)) : std::nullopt;
}

std::optional<Shape> image_size(const Json& config, const char* key) {
  if (config.value(key, Json()).is_null()) return std::nullopt;
  const auto text = config[key].get<std::string>();
  std::smatch parts;
  if (!std::regex_match(text, parts, std::regex(R"(([1-9]\d{0,8}) ?[xX,] ?([1-9]\d{0,8}))"))) {
    throw InputError(fmt::format("{} is {}; use HEIGHTxWIDTH, such as 112x92", key, brief(text)));
  }
  return Shape{std::stoll(parts[1]), std::stoll(parts[2])};
}

std::uint64_t parse_size(const std::string& text) {
  std::smatch parts;
  const std::regex size(R"((\d{1,19}(?:\.\d{1,9})?) ?(?:([KMGT])(iB|B)?|B)?)", std::regex::icase);
  if (!std::regex_match(text, parts, size)) {
    throw InputError(fmt::format("memory_limit is {}; use a size such as 512M or 4G", brief(text)));
  }
  const double base = parts[3].length() == 1 ? 1000 : 1024;
  const auto power = parts[2].matched
                         ? std::string_view("KMGT").find(static_cast<char>(std::toupper(*parts[2].first))) + 1
                         : 0;
  return static_cast<std::uint64_t>(std::min(0x1p63, std::stod(parts[1]) * std::pow(base, power)));
}

}  // namespace snmf
