#include "host/jobs/matched_inputs.hpp"

#include <fmt/format.h>

#include "host/core/files.hpp"
#include "host/core/spelling.hpp"
#include "host/io/labels.hpp"

namespace snmf {

Matrix in_order_of(const std::vector<std::string>& wanted, const Matrix& start,
                   const std::vector<std::string>& labels, const char* what, const JobContext& context,
                   const char* owner) {
  const LabelMatch match = match_start_labels(wanted, labels, what, owner);
  if (!match.note.empty()) context.warn(match.note);
  return match.places.empty() ? start : Matrix(rows_at(start.view(), match.places).view());
}

Matrix load_weights(const Json& config, const DatasetSource& source, const Resources& resources,
                    const JobContext& context) {
  if (config["weights"].is_null()) return {};
  const std::filesystem::path path = path_in(config, "weights");
  Factor weights = load_factor(
      path, as_dense(context.open("weights", path, {.table = {.asks_about_labels = false}})), resources);
  const Shape shape = source.size().shape;
  const Shape in_file = weights.values.shape();
  const bool is_list =
      std::min(in_file.rows, in_file.columns) == 1 && std::min(shape.rows, shape.columns) > 1;
  if (is_list ? in_file.rows > 1 : config["transpose"] == true) {
    weights.values = weights.values.transposed();
    std::swap(weights.labels.rows, weights.labels.columns);
  }
  const Labels labels = source.labels();
  constexpr const char* kOwner = "weights file";
  if (!is_list)
    weights.values =
        in_order_of(labels.rows, weights.values, weights.labels.rows, "features", context, kOwner);
  Matrix matched = in_order_of(labels.columns, weights.values.transposed(), weights.labels.columns, "samples",
                               context, kOwner)
                       .transposed();
  if (matched.shape() != Shape{is_list ? 1 : shape.rows, shape.columns}) {
    refuse_file(path, fmt::format("has {} x {} weights; give one for each of the {} samples, or one for each "
                                  "entry, laid out as the input is once any rows or columns are left out",
                                  in_file.rows, in_file.columns, shape.columns));
  }
  return matched;
}

Factor load_fixed_columns(const Json& config, const JobContext& context) {
  const Index count = config["fixed_w"];
  if (config["init_w"].is_null() && count > 0) throw InputError("init_w is missing, and fixed_w needs it");
  if (config["init_w"].is_null()) return {};
  const std::filesystem::path path = path_in(config, "init_w");
  Factor w = load_factor(path, open_lone_factor("init_w", path, context), resources_of(config));
  if (w.values.columns() != count) {
    throw InputError(fmt::format(
        "fixed_w is {}, but this job takes init_w only for known components, and it has {}; use {}", count,
        w.values.columns(), setting("fixed_w", w.values.columns())));
  }
  return w;
}

Options ModelFiles::added_to(Options options) const {
  options.weights = weights;
  options.init_w = fixed_columns;
  if (fixed_columns.columns() > 0) options.init = Init::kGiven;
  return options;
}

void ModelFiles::add_hashes_to(Json& job) const {
  if (weights.rows() > 0) job["weights_hash"] = hash_of_matrix(weights.view());
  if (fixed_columns.rows() > 0) job["init_w_hash"] = hash_of_matrix(fixed_columns.view());
}

ModelFiles load_model_files(const Json& config, const DatasetSource& source, const JobContext& context) {
  const Factor fixed = load_fixed_columns(config, context);
  return {load_weights(config, source, resources_of(config), context),
          in_order_of(source.labels().rows, fixed.values, fixed.labels.rows, "features", context, "start")};
}

}  // namespace snmf
