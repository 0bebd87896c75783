#include "host/jobs/saved_model.hpp"

#include <fmt/format.h>

#include "host/core/memory.hpp"
#include "host/core/scan.hpp"
#include "host/io/arrays/array.hpp"
#include "host/io/csv.hpp"
#include "host/io/labels.hpp"
#include "host/io/setting_scopes.hpp"
#include "host/io/text/corpus.hpp"
#include "host/jobs/inputs.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/jobs/settings/schema.hpp"
#include "host/jobs/stored_reading.hpp"
#include "host/report/reading.hpp"
#include "host/report/table_files.hpp"
#include "host/results/output_folder.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

using Names = std::vector<std::string>;

Names labels_in(const fs::path& table) {
  Names labels;
  read_csv(table, [&](const CsvRow& row) {
    std::vector<std::string_view> parts;
    while (row.contains(label_heading(parts.size()))) parts.emplace_back(row.at(label_heading(parts.size())));
    if (parts.empty()) refuse_file(table, "has no column of labels");
    labels.push_back(label_of(parts));
    return true;
  });
  return labels;
}

}  // namespace

SavedModel::SavedModel(fs::path path, const Resources& resources, const JobContext& context)
    : folder_(std::move(path)), summary_(Json::object()) {
  if (std::error_code absent; fs::is_regular_file(folder_, absent)) {
    Factor table = load_factor(folder_, open_lone_factor("model", folder_, context), resources);
    w_ = std::move(table.values), labels_ = std::move(table.labels);
    config_ = settle_config({{"job", "factorize"}, {"input", folder_.string()}, {"rank", 1}});
    return;
  }
  summary_ = read_summary(folder_);
  config_ = load_config(folder_ / "config.json", {});
  if (config_["job"] != "factorize" && config_["job"] != "topics") {
    refuse_file(folder_,
                fmt::format("holds the result of {}; samples are encoded against that of factorize or topics",
                            brief(config_["job"])));
  }
  w_ = load_factor(folder_ / "W.npy", as_dense(open_input(folder_ / "W.npy")), resources).values;
}

Json SavedModel::objective(Json job) const {
  if (job["loss"] == "auto") job["loss"] = config_["loss"];
  // Parameters and penalties are on the scale of their own loss.
  if (job["loss"] != config_["loss"]) return job;
  if (job["negative"] == "refuse" && config_["negative"] == "keep") job["negative"] = "keep";
  for (const char* key : {"beta", "huber_delta", "l1_h", "l2_h"}) {
    if (job[key].is_null()) job[key] = summary_.value(key, config_.value(key, Json()));
  }
  return job;
}

SavedModel::Samples SavedModel::documents(const Json& job) const {
  check_scopes(path_in(job, "input"), {kDocumentsFormat, false}, read_options(job));
  std::vector<Word> words;
  read_csv(folder_ / "vocabulary.csv", [&](CsvRow row) {
    words.push_back({row["word"], std::llround(number_in(row, "documents"))});
    return true;
  });
  Corpus corpus = count_known_words({path_in(job, "input"), config_["text_field"], config_["title_field"]},
                                    std::move(words), host_budget(resources_of(job)).bytes);
  const std::string description =
      fmt::format("input: {} documents, with {} counts of the model's {} words\n", corpus.titles.size(),
                  corpus.counts.nonzeros(), corpus.words.size());
  Dataset dataset{LoadedMatrix(config_["weighting"] == "tfidf" ? tf_idf(corpus, summary_.value("columns", 0))
                                                               : corpus.counts),
                  ""};
  dataset.labels.columns = std::move(corpus.titles);
  dataset.hash = hash_of_matrix(dataset.matrix.data());
  return {std::move(dataset), description};
}

void SavedModel::match_features(Samples& samples, const JobContext& context) const {
  Dataset& dataset = samples.dataset;
  Names wanted = labels_.rows;
  if (summary_.value("features_are_labelled", false)) {
    wanted = labels_in(folder_ / "W.csv");
  } else if (wanted.empty() && config_["transpose"] != true && !dataset.labels.rows.empty()) {
    wanted = recall_row_count(summary_, w_.rows());
  }
  const auto [places, absent, note] = match_model_labels(wanted, dataset.labels.rows);
  if (!note.empty()) context.warn(note);
  if (places.empty()) return;
  const Index present = dataset.matrix.shape().rows;
  samples.description += fmt::format(
      "features matched by label: {} of the model's are absent and count as missing, and {} others are left "
      "out\n",
      absent, present - (std::ssize(wanted) - absent));
  dataset.matrix = rows_at(dataset.matrix.data(), places);
  dataset.missing = scan_entries(dataset.matrix.data()).missing;
  dataset.scan.reset();
  dataset.labels.rows = std::move(wanted);
}

ReadOptions SavedModel::read_options_for(const Json& job, const std::string& format) const {
  const Json model = as_it_was_read(config_, summary_, format);
  const Json& rules = rules_of("transform");
  Json settings = job;
  const auto inherit = [&](const std::string& key) {
    const bool is_unset = job[key] == rules[key]["default"];
    if (is_unset) settings[key] = model[key];
    return is_unset;
  };
  for (const char* key :
       {"header", "row_labels", "label_columns", "skip_lines", "totals", "encoding", "negative"})
    inherit(key);
  ReadOptions recalled;
  recall_reading(summary_, recalled);
  if (!recalled.table.usual_notation) inherit("decimal");
  // Dropped rows and columns are recalled by name, if they had names.
  const auto inherit_drop = [&](const std::string& side, const SideChoice& earlier) {
    // A table's column may hold no data at all. In any other format, a sample's number means nothing in a new
    // file.
    if (format != "table" && (side == "rows") == (config_["transpose"] == true)) return false;
    return earlier.unwanted.empty() && job["keep_" + side].is_null() && inherit("drop_" + side);
  };
  const bool inherits_rows = inherit_drop("rows", recalled.choices.rows);
  const bool inherits_columns = inherit_drop("columns", recalled.choices.columns);
  // A list of samples to keep is not inherited, since samples differ between files. Where a matrix has
  // labelled features, all are read, and matching the labels picks the model's.
  const std::string keep = config_["transpose"] == true ? "keep_columns" : "keep_rows";
  if (inherit(keep) && !model[keep].is_null() && format != "table" &&
      summary_.value("features_are_labelled", false))
    settings[keep] = "1:";
  settings.update(
      {{"color", config_["color"]}, {"image_order", config_["image_order"]}, {"resize", model["resize"]}});

  ReadOptions options = read_options(settings);
  if (format != kArrayFormat) recall_reading(summary_, options);
  if (job["row_labels"] != "auto" || !job["label_columns"].is_null()) options.table.label_names.clear();
  options.choices.rows.is_drop_inherited = inherits_rows;
  options.choices.columns.is_drop_inherited = inherits_columns;
  options.knows_image_shape = true;
  // One image, like a vector, is one sample.
  options.flattens_lone_image = summary_.contains("image_shape") || is_image_set(format_read_by(summary_));
  return options;
}

Input SavedModel::open_samples(const Json& job, const JobContext& context) const {
  const fs::path path = path_in(job, "input");
  if (context.arrays.contains("input"))
    return context.open("input", path, read_options_for(job, kArrayFormat));
  ReadOptions options = read_options_for(job, input_format(path));
  const bool has_models_variable = !options.variable && !config_["variable"].is_null();
  // An AnnData file defaults to X, but the model may have used another layer.
  if (!has_models_variable || lowercase_extension(path) != ".h5ad") {
    try {
      return open_input(path, options);
    } catch (const VariableNeeded&) {
      if (!has_models_variable) throw;
    }
  }
  options.variable = config_["variable"].get<std::string>();
  return open_input(path, options);
}

SavedModel::Samples SavedModel::samples(const Json& job, const JobContext& context) const {
  if (config_["job"] == "topics") return documents(job);
  const bool normalizes = config_["normalize"] != "none";
  const fs::path path = path_in(job, "input");
  const std::optional<ImageLayout> image = image_layout(summary_);
  if (image && image->size() != w_.rows())
    refuse_file(folder_, "has whole images as its features, so new ones cannot be encoded");
  Input input = open_samples(job, context);
  if (const Index white = summary_.value("white", 0);
      white > 0 && input.white > 0 && white != input.white && !normalizes) {
    refuse_file(path, fmt::format("has white at {}, but the model's images had it at {}; convert it",
                                  input.white, white));
  }
  const InputSettings settings{.path = path,
                               .read = {},
                               .transpose = config_["transpose"] == true && !input.is_vector && !input.images,
                               .resources = resources_of(job),
                               .keeps_negatives = keeps_negatives(objective(job))};
  if (image && input.images && image->shape != input.images->shape) {
    refuse_file(path, fmt::format("has images of {}x{}, but the model's are {}x{}", input.images->shape.rows,
                                  input.images->shape.columns, image->shape.rows, image->shape.columns));
  }
  const DatasetSource source(settings, {.dense = normalizes, .allowed = {normalizes, true, true}},
                             std::move(input));
  Samples samples{source.load(), ""};
  samples.description = source.describe(samples.dataset);
  match_features(samples, context);
  if (image && image->size() == samples.dataset.matrix.shape().rows) samples.dataset.images = image;
  if (normalizes)
    normalize_as_lee_and_seung(
        samples.dataset, samples.dataset.matrix.view().is_paged() ? Storage::kOnDisk : Storage::kInMemory);
  return samples;
}

}  // namespace snmf
