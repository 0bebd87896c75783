#include "host/jobs/inputs.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>

#include <span>

#include "host/core/files.hpp"
#include "host/core/hash.hpp"
#include "host/core/memory.hpp"
#include "host/core/spelling.hpp"
#include "host/core/trace.hpp"
#include "host/core/weights.hpp"
#include "host/io/entry_list.hpp"
#include "host/io/negative.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/report/reading.hpp"
#include "host/solve/backends.hpp"
#include "snmf/errors.hpp"
#include "snmf/factorize.hpp"
#include "snmf/files.hpp"
#include "snmf/verdict.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

std::optional<ImageLayout> checked_image_layout(const std::optional<ImageLayout>& given, const Input& input) {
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

/// Checks the entries, and adds the file's name to any error.
void check_input(const fs::path& path, const DataView& x, const EntryScan& scan, const Needs& needs) {
  try {
    check_scan(x, scan, needs.allowed);
  } catch (const InputError& error) {
    const bool can_suggest_zeroing = needs.is_data && !needs.allowed.negative;
    throw InputError(fmt::format("{}: {}{}", path.string(), error.what(),
                                 can_suggest_zeroing ? describe_negatives(x) : ""));
  }
}

/// The matrix is still as its file has it, and the weights are as the fit does.
void leave_out_weightless(Dataset& dataset, const Matrix& weights, const InputSettings& settings) {
  LoadedMatrix whole = dataset.matrix;
  if (settings.transpose) whole.transpose();
  const auto masked = std::make_shared<Matrix>(without_weightless(whole.view(), weights));
  dataset.matrix = {settings.transpose ? masked->view().transposed() : masked->view(), masked};
  if (!settings.normalizes) dataset.with_weightless = std::move(whole);
}

Input open_matrix(const char* key, const fs::path& path, const JobContext& context,
                  const ReadOptions& options) {
  Input input = context.open(key, path, options);
  if (input.is_vector) refuse_file(path, "has one dimension; reshape it to a matrix");
  if (input.shape.cells() == 0)
    refuse_file(path, fmt::format("is empty ({} x {})", input.shape.rows, input.shape.columns));
  return input;
}

}  // namespace

Input open_data(const InputSettings& settings, const JobContext& context) {
  Input input = open_matrix("input", settings.path, context, settings.read);
  if (const auto doubt = doubt_about_entry_list(input, settings.read)) refuse_file(settings.path, *doubt);
  return input;
}

bool images_are_rows(const ImageLayout& image, Shape matrix) {
  if (image.size() != matrix.rows && image.size() != matrix.columns) {
    const bool may_be_rgb = 3 * image.size() == matrix.rows || 3 * image.size() == matrix.columns;
    throw InputError(fmt::format(
        "image_shape {}x{} has {} {}, but the matrix is {} x {}{}", image.shape.rows, image.shape.columns,
        image.size(), image.channels > 1 ? "values in colour" : "pixels", matrix.rows, matrix.columns,
        may_be_rgb ? "; if the images are in colour, use " + setting("color", "rgb") : ""));
  }
  return image.size() != matrix.rows;
}

Storage storage_for(const Input& input, const Resources& resources, std::size_t more_entry_bytes) {
  const double bytes = input.shape.cells() * static_cast<double>(input.entry_bytes + more_entry_bytes);
  return input.nonzeros == 0 && bytes > host_budget(resources).bytes / 2 ? Storage::kOnDisk
                                                                         : Storage::kInMemory;
}

Input open_factor(const char* key, const fs::path& path, const JobContext& context) {
  // No need to ask about doubtful columns: a wrong guess shows as a mismatch with the other factor's shape.
  return as_dense(open_matrix(key, path, context, {.table = {.asks_about_labels = false}}));
}

Input open_lone_factor(const char* key, const fs::path& path, const JobContext& context) {
  try {
    return as_dense(open_matrix(key, path, context, {}));
  } catch (const InputError& error) {
    if (!std::filesystem::is_regular_file(path)) throw;
    throw InputError(fmt::format(
        "{} (settings for reading apply only to the input, so mend this file itself)", error.what()));
  }
}

Factor load_factor(const fs::path& path, const Input& input, const Resources& resources) {
  host_budget(resources).require(2 * input.shape.cells() * sizeof(double), path.string());
  const LoadedMatrix factor = input.load();
  check_input(path, factor.data(), scan_entries(factor.data()), {.is_data = false});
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

DatasetSource::DatasetSource(const InputSettings& settings, const JobContext& context, const Needs& needs)
    : DatasetSource(settings, needs, open_data(settings, context)) {}

DatasetSource::DatasetSource(const InputSettings& settings, const Needs& needs, Input opened)
    : settings_(settings),
      needs_(needs),
      input_(needs.dense || settings_.normalizes ? as_dense(std::move(opened)) : std::move(opened)),
      keep_(needs.memory
                ? Storage::kInMemory
                : storage_for(input_, settings_.resources,
                              settings_.normalizes ? std::max(sizeof(float), input_.entry_bytes) : 0)),
      images_(checked_image_layout(settings.images, input_)) {
  needs_.allowed.no_positive |= needs_.allowed.negative || settings_.normalizes;
  needs_.allowed.negative |= settings_.normalizes || settings_.keeps_negatives;
}

void DatasetSource::hold_densely() {
  if (input_.nonzeros == 0) return;
  needs_.dense = true;
  *this = {settings_, needs_, std::move(input_)};
}

DataSize DatasetSource::size() const {
  return {settings_.transpose ? input_.shape.transposed() : input_.shape,
          std::max(input_.entry_bytes, settings_.normalizes ? sizeof(float) : 0), input_.nonzeros, 0,
          keep_ == Storage::kOnDisk || (input_.is_mapped && !settings_.normalizes)};
}

std::string DatasetSource::describe(const Dataset& dataset) const {
  return fmt::format("input: {}{}{}\n", describe_input(input_, dataset.missing),
                     settings_.transpose ? ", transposed" : "",
                     settings_.normalizes ? ", normalized as by Lee and Seung" : "");
}

Labels DatasetSource::labels() const {
  return settings_.transpose ? Labels{input_.labels.columns, input_.labels.rows} : input_.labels;
}

Dataset DatasetSource::load(const Matrix& weights, Network* network) const {
  const Phase phase("input");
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
  const int threads = thread_count(settings_.resources);
  EntryScan scan = scan_entries(dataset.matrix.data(), {threads, true, network});
  dataset.hash = scan.hash;
  if (!settings_.transpose && !settings_.normalizes) dataset.scan = scan;
  if (has_weightless_entry(weights)) {
    leave_out_weightless(dataset, weights, settings_);
    scan = scan_entries(dataset.matrix.data(), {threads});
  }
  check_input(settings_.path, dataset.matrix.data(), scan, needs_);
  dataset.missing = scan.missing;
  if (settings_.transpose) dataset.matrix.transpose();
  // Images are the columns, unless a folder was transposed or only the rows have their length.
  if (images_)
    dataset.images_are_rows = input_.images ? settings_.transpose : images_are_rows(*images_, size().shape);
  if (settings_.normalizes) normalize_as_lee_and_seung(dataset, keep_);
  return dataset;
}

InputData read_input(const fs::path& path, std::string_view settings_text) {
  Json config = parse_json_object("the settings", settings_text);
  config.update({{"job", "inspect"}, {"input", path.string()}});
  const InputSettings settings = input_settings(settle_config(config));
  const Input input = open_input(settings.path, settings.read);
  const auto matrix =
      std::make_shared<const LoadedMatrix>(input.load(storage_for(input, settings.resources)));
  const auto in_parts = [](const std::vector<std::string>& labels) {
    std::vector<Label> result;
    for (const std::string& label : labels) {
      const std::vector<std::string_view> parts = parts_of(label);
      result.emplace_back(parts.begin(), parts.end());
    }
    return result;
  };
  return {matrix->data(),
          matrix,
          in_parts(input.labels.rows),
          in_parts(input.labels.columns),
          input.images ? std::optional(input.images->shape) : std::nullopt,
          json_file_text(reading_summary(input.format, input.reading))};
}

}  // namespace snmf
