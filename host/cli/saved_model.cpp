#include "host/cli/saved_model.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "host/cli/inputs.hpp"
#include "host/config/job_config.hpp"
#include "host/config/schema.hpp"
#include "host/engine/memory.hpp"
#include "host/io/csv.hpp"
#include "host/io/hash.hpp"
#include "host/io/image_folder.hpp"
#include "host/report/report.hpp"
#include "host/text/corpus.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

using Names = std::vector<std::string>;

/// For each wanted label its place among those present, or -1.
std::vector<Index> places_of(const Names& wanted, const Names& present) {
  std::unordered_map<std::string_view, Index> places;
  const auto refuse_twice = [](const std::string& label) {
    throw InputError(fmt::format(
        "the features differ from the model's, and cannot be matched by label, since {} comes twice",
        brief(label)));
  };
  for (Index i = 0; i < std::ssize(present); ++i) {
    if (!places.emplace(present[i], i).second) refuse_twice(present[i]);
  }
  std::vector<Index> result;
  std::vector<bool> is_taken(present.size());
  for (const std::string& label : wanted) {
    const Index place = result.emplace_back(places.contains(label) ? places.at(label) : -1);
    if (place >= 0 && is_taken[place]) refuse_twice(label);
    if (place >= 0) is_taken[place] = true;
  }
  return result;
}

/// A place of -1 gives a row of missing entries.
LoadedMatrix rows_at(const DataView& x, const std::vector<Index>& places) {
  const Shape shape{std::ssize(places), x.shape().columns};
  if (x.sparse() == nullptr) {
    Entries entries = static_cast<double*>(nullptr);
    LoadedMatrix ordered =
        LoadedMatrix::allocate(shape, true, x.dense().is_paged() ? Keep::kOnDisk : Keep::kInMemory, entries);
    double* next = std::get<double*>(entries);
    for (const Index place : places) {
      for (Index j = 0; j < shape.columns; ++j) *next++ = place < 0 ? NAN : x.dense()(place, j);
    }
    return ordered;
  }
  const SparseMatrix rows = x.sparse()->transposed();
  std::vector<SparseMatrix::Entry> entries;
  for (std::int32_t row = 0; row < shape.rows; ++row) {
    if (const Index place = places[row]; place >= 0) {
      for (Index i = rows.starts()[place]; i < rows.starts()[place + 1]; ++i)
        entries.push_back({row, rows.rows()[i], rows.values()[i]});
    } else {
      for (std::int32_t j = 0; j < shape.columns; ++j) entries.push_back({row, j, NAN});
    }
  }
  return LoadedMatrix(SparseMatrix(shape, std::move(entries)));
}

}  // namespace

SavedModel::SavedModel(fs::path folder, const Resources& resources)
    : folder_(std::move(folder)), summary_(read_summary(folder_)) {
  config_ = load_config(folder_ / "config.json", {});
  if (config_["job"] != "factorize" && config_["job"] != "topics") {
    refuse_file(folder_,
                fmt::format("holds the result of {}; samples are encoded against that of factorize or topics",
                            brief(config_["job"])));
  }
  w_ = load_factor(folder_ / "W.npy", resources);
}

SavedModel::Samples SavedModel::documents(const Json& job) const {
  std::vector<Word> words;
  read_csv(folder_ / "vocabulary.csv", [&](CsvRow row) {
    words.push_back({row["word"], std::llround(number_in(row, "documents"))});
    return true;
  });
  Corpus corpus =
      count_known_words({job["input"].get<std::string>(), config_["text_field"], config_["title_field"]},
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

void SavedModel::match_features(Samples& samples) const {
  Dataset& dataset = samples.dataset;
  if (!summary_.value("features_are_labelled", false)) return;
  if (dataset.labels.rows.empty()) {
    samples.description += "note: these features have no labels, and are taken in the model's order\n";
    return;
  }
  Names wanted;
  read_csv(folder_ / "W.csv", [&](CsvRow row) { return wanted.push_back(row["label"]), true; });
  if (wanted == dataset.labels.rows) return;
  const std::vector<Index> places = places_of(wanted, dataset.labels.rows);
  const auto absent = std::ranges::count(places, -1);
  if (2 * absent > std::ssize(wanted)) {
    throw InputError(
        fmt::format("the input lacks {} of the model's {} features, such as {}; it must lie as the model's "
                    "own did, with the same labels",
                    absent, wanted.size(), brief(wanted[std::ranges::find(places, -1) - places.begin()])));
  }
  const Index present = dataset.matrix.shape().rows;
  samples.description += fmt::format(
      "features matched by label: {} of the model's are absent and count as missing, and {} others are left "
      "out\n",
      absent, present - (std::ssize(wanted) - absent));
  dataset.matrix = rows_at(dataset.matrix.data(), places);
  dataset.missing = check_entries(dataset.matrix.data(), {true, true}, 1).missing;
  dataset.labels.rows = std::move(wanted);
}

SavedModel::Samples SavedModel::samples(const Json& job) const {
  if (config_["job"] == "topics") return documents(job);
  const bool normalizes = config_["normalize"] != "none";
  const fs::path path = job["input"].get<std::string>();
  const std::optional<Shape> image = image_size(summary_, "image_shape");
  if (image && image->rows * image->columns != w_.rows())
    refuse_file(folder_, "has whole images as its features, so new ones cannot be encoded");
  Json reading = job;
  const Json rules = job_schema("transform")["properties"];
  for (const char* key :
       {"header", "row_labels", "label_columns", "totals", "encoding", "decimal", "negative"}) {
    if (job[key] == rules[key]["default"]) reading[key] = config_[key];
  }
  ReadOptions options = read_options(reading);
  if (fs::is_directory(path) || is_image_name(path)) options.resize = image_size(config_, "resize");
  // One image, like a vector, is one sample.
  Input input =
      image && is_image_name(path) ? open_images({path}, options.resize) : open_input(path, options);
  if (const Index white = summary_.value("white", 0);
      white > 0 && input.white > 0 && white != input.white && !normalizes) {
    refuse_file(path, fmt::format("has white at {}, but the model's images had it at {}; convert it",
                                  input.white, white));
  }
  reading.update({{"transpose", config_["transpose"] == true && !input.is_vector && !input.image_shape},
                  {"normalize", "none"}});
  if (image && input.image_shape && image != input.image_shape) {
    refuse_file(path, fmt::format("has images of {}x{}, but the model's are {}x{}", input.image_shape->rows,
                                  input.image_shape->columns, image->rows, image->columns));
  }
  const DatasetSource source(
      reading, {.dense = normalizes, .may_be_zero = true, .allowed = {normalizes, true}}, std::move(input));
  Samples samples{source.load(), ""};
  samples.description = source.describe(samples.dataset);
  match_features(samples);
  if (image && image->rows * image->columns == samples.dataset.matrix.shape().rows)
    samples.dataset.image_shape = image;
  if (normalizes)
    normalize_as_lee_and_seung(samples.dataset,
                               samples.dataset.matrix.view().is_paged() ? Keep::kOnDisk : Keep::kInMemory);
  return samples;
}

}  // namespace snmf
