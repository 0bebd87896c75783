#include "host/report/table_files.hpp"

#include <fmt/compile.h>

#include "host/core/blocks.hpp"
#include "host/io/arrays/npy.hpp"
#include "host/io/csv.hpp"

namespace snmf {
namespace {

const std::vector<std::string> kNoLabels;

std::string label_field(const std::vector<std::string>& labels, const char* word, Index index) {
  return labels.empty() ? fmt::format("{} {}", word, index) : csv_text(shown(labels[index]));
}

/// One for each part of the label.
std::string label_fields(const std::vector<std::string>& labels, const char* word, Index index) {
  if (labels.empty()) return label_field(labels, word, index);
  std::string fields;
  for (const std::string_view part : parts_of(labels[index]))
    fields.append(fields.empty() ? "" : ",").append(csv_text(part));
  return fields;
}

/// For each column, whether any entry is not missing.
std::vector<char> known_columns(const MatrixView& x) {
  std::vector<char> is_known(x.columns());
  Blocks(x).fold_strips<char>(1, [&](char, const Block& block) {
    for (Index i = 0; i < block.size(); ++i)
      is_known[block.column_of(i)] |= std::isnan(block.values[i]) ? 0 : 1;
  });
  return is_known;
}

/// For each feature, its mean if the model's squared error on its known entries is over twice the mean's;
/// else NaN. A feature in tiny units barely affects the loss, so the model may not fit it at all.
std::vector<double> means_of_unfitted_features(const Model& model, const MatrixView& x) {
  struct Sums {
    double count = 0;
    double mean = 0;
    double spread = 0;
    double residual = 0;
  };
  std::vector<Sums> features(x.rows());
  for_each_stored(x, 0, [&](Index row, Index column, double value) {
    if (std::isnan(value)) return;
    Sums& sums = features[row];
    const double step = value - sums.mean;
    sums.mean += step / ++sums.count;
    sums.spread += step * (value - sums.mean);
    sums.residual += std::pow(value - model.at(row, column), 2);
  });
  // With fewer entries, the spread may be small by chance.
  constexpr double kLeastKnown = 10;
  std::vector<double> means(features.size());
  std::ranges::transform(features, means.begin(), [](const Sums& sums) {
    return sums.count >= kLeastKnown && sums.residual > 2 * sums.spread ? sums.mean : NAN;
  });
  return means;
}

}  // namespace

std::string label_heading(std::size_t part) {
  return part == 0 ? "label" : fmt::format("label {}", part + 1);
}

Content labelled_csv(Shape shape, RowSource rows, const std::vector<std::string>& row_labels,
                     const char* row_word, const std::vector<std::string>& column_labels,
                     const char* column_word) {
  return Content([=, rows = std::move(rows), &row_labels, &column_labels](const Content::Sink& sink) {
    std::string line = label_heading(0);
    for (std::size_t part = 1; !row_labels.empty() && part < parts_of(row_labels[0]).size(); ++part)
      line.append(",").append(label_heading(part));
    for (Index j = 0; j < shape.columns; ++j)
      line.append(",").append(label_field(column_labels, column_word, j));
    sink(line + "\n");
    for_each_row_block(shape, rows, [&](Index first, const Matrix& block) {
      for (Index i = 0; i < block.columns(); ++i) {
        line = label_fields(row_labels, row_word, first + i);
        for (Index j = 0; j < shape.columns; ++j)
          line += std::isnan(block(j, i)) ? ",NA" : fmt::format(FMT_COMPILE(",{}"), block(j, i));
        sink(line + "\n");
      }
    });
  });
}

Files factor_tables(const Model& model, const Dataset& dataset) {
  return {{"W.csv", labelled_csv(model.w.shape(), rows_of(model.w), dataset.labels.rows, "feature", kNoLabels,
                                 "component")},
          {"H.csv", labelled_csv(model.h.shape(), rows_of(model.h), kNoLabels, "component",
                                 dataset.labels.columns, "sample")}};
}

Files filled_files(const Model& model, const Dataset& dataset, bool was_transposed) {
  const MatrixView x = was_transposed ? dataset.matrix.view().transposed() : dataset.matrix.view();
  const RowSource rows = [=, has_row = known_columns(x.transposed()), has_column = known_columns(x),
                          means = means_of_unfitted_features(model, dataset.matrix.view())](Index first,
                                                                                            Index count) {
    Matrix block(x.block(first, 0, {count, x.columns()}).transposed());
    kernels::release(x);
    for (Index i = first; i < first + count; ++i) {
      for (Index j = 0; j < x.columns(); ++j) {
        double& entry = block(j, i - first);
        if (!std::isnan(entry) || has_row[i] == 0 || has_column[j] == 0) continue;
        const auto [feature, sample] = was_transposed ? std::pair(j, i) : std::pair(i, j);
        entry = std::isnan(means[feature]) ? model.at(feature, sample) : means[feature];
      }
    }
    return block;
  };
  Files files{{"filled.npy", npy_content(x.shape(), rows)}};
  const Labels& labels = dataset.labels;
  if (dataset.is_table) {
    files["filled.csv"] = labelled_csv(x.shape(), rows, was_transposed ? labels.columns : labels.rows, "row",
                                       was_transposed ? labels.rows : labels.columns, "column");
  }
  return files;
}

}  // namespace snmf
