#include "host/jobs/inputs.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <unistd.h>

#include <span>

#include "host/core/files.hpp"
#include "host/core/hash.hpp"
#include "host/core/memory.hpp"
#include "host/io/negative.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/solve/backends.hpp"
#include "snmf/errors.hpp"
#include "snmf/factorize.hpp"
#include "snmf/verdict.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

std::optional<ImageLayout> checked_image_layout(const Json& config, const Input& input) {
  const std::optional<ImageLayout> given = image_layout(config);
  if (!given) return input.images;

  if (input.images && input.images->shape != given->shape) {
    throw InputError(fmt::format("image_shape is {}x{}, but the images are {}x{}", given->shape.rows,
                                 given->shape.columns, input.images->shape.rows,
                                 input.images->shape.columns));
  }
  images_are_rows(*given, input.shape);
  return given;
}

/// For the line that says what was read.
std::string first_few(const std::vector<std::string>& left_out) {
  constexpr std::size_t kMost = 5;
  return fmt::format("left out: {}{}",
                     fmt::join(std::span(left_out).first(std::min(kMost, left_out.size())), ", "),
                     left_out.size() > kMost ? fmt::format(" and {} more", left_out.size() - kMost) : "");
}

/// Names the file in any fault of its entries.
EntryScan check_input(const fs::path& path, const DataView& x, const Needs& needs, int threads) {
  try {
    return (needs.may_be_zero || needs.allowed.negative ? check_entries : check_factorizable)(
        x, needs.allowed, threads);
  } catch (const InputError& error) {
    const bool has_way_on = needs.is_data && !needs.allowed.negative;
    throw InputError(
        fmt::format("{}: {}{}", path.string(), error.what(), has_way_on ? describe_negatives(x) : ""));
  }
}

Input open_matrix(const Json& config, const char* key, const JobContext& context,
                  const ReadOptions& options) {
  const fs::path path = config[key].get<std::string>();
  Input input = context.open(config, key, options);
  if (input.is_vector) refuse_file(path, "has one dimension; reshape it to a matrix");
  if (input.shape.cells() == 0)
    refuse_file(path, fmt::format("is empty ({} x {})", input.shape.rows, input.shape.columns));
  return input;
}

}  // namespace

Input open_data(const Json& config, const JobContext& context) {
  return open_matrix(config, "input", context, read_options(config));
}

bool images_are_rows(const ImageLayout& image, Shape matrix) {
  if (image.size() != matrix.rows && image.size() != matrix.columns) {
    const bool may_be_rgb = 3 * image.size() == matrix.rows || 3 * image.size() == matrix.columns;
    throw InputError(fmt::format(
        "image_shape {}x{} has {} {}, but the matrix is {} x {}{}", image.shape.rows, image.shape.columns,
        image.size(), image.channels > 1 ? "values in colour" : "pixels", matrix.rows, matrix.columns,
        may_be_rgb ? "; if the images are in colour, use --color rgb" : ""));
  }
  return image.size() != matrix.rows;
}

Keep keep_for(const Input& input, const Resources& resources, std::size_t more_entry_bytes) {
  const double bytes = input.shape.cells() * static_cast<double>(input.entry_bytes + more_entry_bytes);
  const double installed = Shape{sysconf(_SC_PHYS_PAGES), getpagesize()}.cells();
  if (input.nonzeros == 0 && bytes > installed && !resources.memory_limit) {
    throw InputError(
        fmt::format("too big for memory: {} x {} takes {}, and this machine has {}; to read it from the disk "
                    "at every iteration, give --memory-limit",
                    input.shape.rows, input.shape.columns, format_bytes(bytes), format_bytes(installed)));
  }
  return input.nonzeros == 0 && bytes > host_budget(resources).bytes / 2 ? Keep::kOnDisk : Keep::kInMemory;
}

LoadedMatrix load_checked(const fs::path& path, const Input& input) {
  LoadedMatrix matrix = input.load();
  check_input(path, matrix.data(), {}, 1);
  return matrix;
}

Input open_factor(const Json& config, const char* key, const JobContext& context) {
  // The other factor's shape shows if a column was misjudged.
  return as_dense(open_matrix(config, key, context, {.table = {.doubts_edges = false}}));
}

Factor load_factor(const fs::path& path, const Input& input, const Resources& resources) {
  host_budget(resources).require(2 * input.shape.cells() * sizeof(double), path.string());
  const LoadedMatrix factor = input.load();
  check_input(path, factor.data(), {.is_data = false}, 1);
  return {Matrix(factor.view()), input.labels};
}

std::string describe_input(const Input& input, Index missing) {
  std::vector<std::string> notes = input.reading.notes;
  if (input.nonzeros > 0) notes.insert(notes.begin(), "sparse");
  if (input.images) {
    notes.insert(notes.begin(), fmt::format("{} images, {} wide and {} high{}", input.shape.columns,
                                            input.images->shape.columns, input.images->shape.rows,
                                            input.images->channels > 1 ? ", in colour" : ""));
  }
  if (!input.reading.left_out.empty()) notes.push_back(first_few(input.reading.left_out));
  notes.push_back(fmt::format("missing: {}", missing));
  return fmt::format("{} x {} ({}; {})", input.shape.rows, input.shape.columns, input.format,
                     fmt::join(notes, "; "));
}

DatasetSource::DatasetSource(const Json& config, const JobContext& context, const Needs& needs)
    : DatasetSource(config, needs, open_data(config, context)) {}

DatasetSource::DatasetSource(const Json& config, const Needs& needs, Input opened)
    : path_(config["input"].get<std::string>()),
      transpose_(config["transpose"]),
      normalize_(config["normalize"] != "none"),
      needs_(needs),
      resources_(resources_of(config)),
      input_(needs.dense || normalize_ ? as_dense(std::move(opened)) : std::move(opened)),
      keep_(needs.memory
                ? Keep::kInMemory
                : keep_for(input_, resources_, normalize_ ? std::max(sizeof(float), input_.entry_bytes) : 0)),
      images_(checked_image_layout(config, input_)) {
  needs_.allowed.negative |= normalize_;
}

DataSize DatasetSource::size() const {
  return {transpose_ ? input_.shape.transposed() : input_.shape,
          std::max(input_.entry_bytes, normalize_ ? sizeof(float) : 0), input_.nonzeros, 0,
          keep_ == Keep::kOnDisk || (input_.is_mapped && !normalize_)};
}

std::string DatasetSource::describe(const Dataset& dataset) const {
  return fmt::format("input: {}{}{}\n", describe_input(input_, dataset.missing),
                     transpose_ ? ", transposed" : "", normalize_ ? ", normalized as by Lee and Seung" : "");
}

Labels DatasetSource::labels() const {
  return transpose_ ? Labels{input_.labels.columns, input_.labels.rows} : input_.labels;
}

Dataset DatasetSource::load() const {
  Dataset dataset{input_.load(keep_),
                  "",
                  0,
                  labels(),
                  input_.format == "table" || !input_.labels.rows.empty(),
                  images_,
                  false,
                  input_.white,
                  input_.format,
                  input_.reading};
  dataset.missing = check_input(path_, dataset.matrix.data(), needs_, thread_count(resources_)).missing;
  dataset.hash = hash_of_matrix(dataset.matrix.data());
  if (transpose_) dataset.matrix.transpose();
  // Images are the columns, unless a folder was transposed or only the rows have their length.
  if (images_) dataset.images_are_rows = input_.images ? transpose_ : images_are_rows(*images_, size().shape);
  if (normalize_) normalize_as_lee_and_seung(dataset, keep_);
  return dataset;
}

OutputFolder::Claim claim_for(const Json& config, const std::string& data_hash,
                              std::vector<std::string> names, const JobContext& context) {
  OutputFolder::Claim claim{config, std::move(names), {}, context.overwrite, context.on_message};
  for (const char* key : kPathKeys) {
    if (config.value(key, Json()).is_string()) claim.inputs.emplace_back(config[key].get<std::string>());
    claim.job.erase(key);
  }
  for (const char* key :
       {"restarts", "instances", "threads", "memory_limit", "top_words", "sample", "save_filled"})
    claim.job.erase(key);
  // Verdicts are judged anew from the restarts, but a wider rival_loss needs more of them kept.
  for (const char* key : {"rival_t", "rival_cosine"}) claim.job.erase(key);
  if (config.value("rival_loss", 0.0) <= RivalThresholds().loss) claim.job.erase("rival_loss");
  // The data's hash stands for how it was read.
  for (const char* key : kReadingKeys) claim.job.erase(key);
  // Which way the images lie matters only to their normalization.
  if (config.value("normalize", "none") == "none") claim.job.erase("image_shape");
  claim.job["data_hash"] = data_hash;
  return claim;
}

void keep_settings_begun_with(const JobContext& context, Json& config, OutputFolder::Claim& claim) {
  Json as_begun = claim.job;
  as_begun.erase("refine");
  as_begun.erase("shrinkage");
  if (optional_number(config.value("shrinkage", Json())).value_or(0) > 0 ||
      OutputFolder::job_in(context.out) != as_begun)
    return;
  claim.job = std::move(as_begun);
  config["refine"] = "off";
  if (config.contains("shrinkage")) config["shrinkage"] = 0;
  context.say(
      "note: snmf 0.1.0 began {}, so it goes on without refinement or shrinkage; use another --out "
      "for those\n",
      context.out.string());
}

}  // namespace snmf
