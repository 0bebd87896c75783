#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/io/labels.hpp"
#include "snmf/matrix.hpp"

namespace snmf {

/// How a table's numbers are written.
struct Notation {
  /// A space stands for any run of blanks.
  char delimiter = ',';
  char decimal = '.';
};

/// What is absent is found from the file, or asked about if the file leaves it open.
struct TableOptions {
  /// A space stands for any run of blanks.
  std::optional<char> delimiter = std::nullopt;
  std::optional<char> decimal = std::nullopt;
  std::optional<bool> header = std::nullopt;
  std::optional<bool> row_labels = std::nullopt;
  /// Whether rows and columns that sum up the others are data.
  std::optional<bool> keeps_totals = std::nullopt;
  /// Of a file with no byte-order mark.
  std::string encoding = "utf-8";
  /// How many leading columns are labels, in place of `row_labels`.
  std::optional<Index> label_columns = std::nullopt;
  Index skip_lines = 0;
  /// Each is a list, as Selection takes it. Empty is no list.
  std::string keep_columns = {};
  std::string drop_columns = {};
  std::string keep_rows = {};
  std::string drop_rows = {};

  /// Of an earlier table like this one. It settles numbers that this one leaves open.
  std::optional<Notation> usual_notation = std::nullopt;
  /// Left out where they occur, as they were from an earlier table.
  Labels unwanted = {};
  /// The names of that table's columns of labels.
  std::vector<std::string> label_names = {};
  /// How many lines right below the header describe the columns.
  Index annotation_lines = 0;
  /// Otherwise numbers at the edges are data without question, as where the shape is known.
  bool doubts_edges = true;
};

}  // namespace snmf
