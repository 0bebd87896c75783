// Results with the user's labels on them, and the data with its missing entries filled in.
#pragma once

#include "host/io/row_source.hpp"
#include "host/report/pictures.hpp"

namespace snmf {

/// The heading of the CSV column for this part of the labels, counted from 0.
std::string label_heading(std::size_t part);

/// The labels must outlive the result. Without labels, `row_word` or `column_word` and a number from 0 are
/// used.
Content labelled_csv(Shape shape, RowSource rows, const std::vector<std::string>& row_labels,
                     const char* row_word, const std::vector<std::string>& column_labels,
                     const char* column_word);

/// W.csv and H.csv.
Files factor_tables(const Model& model, const Dataset& dataset);

/// filled.npy, and for a table filled.csv, oriented as the input is. A wholly missing row or column stays
/// NaN.
Files filled_files(const Model& model, const Dataset& dataset, bool was_transposed);

}  // namespace snmf
