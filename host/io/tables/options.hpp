#pragma once

#include <optional>
#include <string>
#include <vector>

#include "snmf/matrix.hpp"

namespace snmf {

/// How a table's numbers are written.
struct Notation {
  /// A space stands for any run of blanks.
  char delimiter = ',';
  char decimal = '.';
};

/// An unset option is detected from the file. If the file is ambiguous, an InputError asks for it.
struct TableOptions {
  /// A space stands for any run of blanks.
  std::optional<char> delimiter = std::nullopt;
  std::optional<char> decimal = std::nullopt;
  std::optional<bool> header = std::nullopt;
  std::optional<bool> row_labels = std::nullopt;
  /// Whether rows and columns that sum up the others are data.
  std::optional<bool> keeps_totals = std::nullopt;
  /// Used if the file has no byte-order mark.
  std::string encoding = "utf-8";
  /// How many leading columns are labels, in place of `row_labels`.
  std::optional<Index> label_columns = std::nullopt;
  Index skip_lines = 0;

  /// The notation of an earlier table like this one. It decides numbers that are ambiguous here.
  std::optional<Notation> usual_notation = std::nullopt;
  /// The names of that table's columns of labels.
  std::vector<std::string> label_names = {};
  /// How many lines right below the header describe the columns.
  Index annotation_lines = 0;
  /// Whether to ask about first or last rows and columns that look like labels. False if the shape is known.
  bool asks_about_labels = true;
};

}  // namespace snmf
