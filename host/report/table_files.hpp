// Results with the user's labels on them, and the data with its missing entries filled in.
#pragma once

#include "host/io/row_source.hpp"
#include "host/report/pictures.hpp"

namespace snmf {

/// Of the column for that part of the labels, from 0.
std::string label_heading(std::size_t part);

/// The labels must outlive it. Where there are none, `row_word` or `column_word` and a number from 0 stand
/// in.
Content labelled_csv(Shape shape, RowSource rows, const std::vector<std::string>& row_labels,
                     const char* row_word, const std::vector<std::string>& column_labels,
                     const char* column_word);

/// H.csv, with a column for each sample.
Content codes_csv(const Matrix& h, const std::vector<std::string>& samples);

/// W.csv and H.csv.
Files factor_tables(const Model& model, const Dataset& dataset);

/// filled.npy, and for a table filled.csv, lying as the input does. A row or column with no entry at all
/// stays NaN.
Files filled_files(const Model& model, const Dataset& dataset, bool was_transposed);

}  // namespace snmf
