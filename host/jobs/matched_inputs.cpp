#include "host/jobs/matched_inputs.hpp"

#include <fmt/format.h>

#include "host/core/files.hpp"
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

}  // namespace snmf
