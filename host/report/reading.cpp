#include "host/report/reading.hpp"

#include <fmt/ranges.h>

namespace snmf {
namespace {

using Texts = std::vector<std::string>;

/// Empty in a folder of 0.1.0.
Json reading_in(const Json& summary) {
  const Json reading = summary.value("reading", Json());
  return reading.is_object() ? reading : Json::object();
}

}  // namespace

Json reading_summary(const std::string& format, const Reading& reading) {
  if (format.empty()) return nullptr;
  Json summary{{"format", format}, {"notes", reading.notes}, {"left_out", reading.left_out}};
  if (format != "table") summary["is_subset"] = reading.is_subset;
  if (reading.notation) {
    summary["delimiter"] = std::string(1, reading.notation->delimiter);
    summary["decimal_mark"] = std::string(1, reading.notation->decimal);
  }
  if (!reading.unwanted.rows.empty()) summary["dropped_rows"] = reading.unwanted.rows;
  if (!reading.unwanted.columns.empty()) summary["dropped_columns"] = reading.unwanted.columns;
  if (!reading.label_names.empty()) summary["label_columns"] = reading.label_names;
  if (reading.first_count) summary["rows_counted_from"] = *reading.first_count;
  return summary;
}

void recall_reading(const Json& summary, ReadOptions& options) {
  const Json reading = reading_in(summary);
  if (reading.contains("decimal_mark"))
    options.table.usual_notation = {reading.value("delimiter", "")[0], reading.value("decimal_mark", "")[0]};
  options.table.label_names = reading.value("label_columns", Texts{});
  auto& [rows, columns] = options.choices;
  if (rows.keep.empty()) rows.unwanted = reading.value("dropped_rows", Texts{});
  if (columns.keep.empty()) columns.unwanted = reading.value("dropped_columns", Texts{});
}

std::vector<std::string> recall_row_count(const Json& summary, Index rows) {
  const Json reading = reading_in(summary);
  Texts counts;
  for (Index row = 0; reading.contains("rows_counted_from") && row < rows; ++row)
    counts.push_back(std::to_string(reading.value("rows_counted_from", 0) + row));
  return counts;
}

Json image_summary(const ImageLayout& layout) {
  return {{"image_shape", fmt::format("{}x{}", layout.shape.rows, layout.shape.columns)},
          {"color", layout.channels == 3 ? "rgb" : "grey"},
          {"image_order", layout.is_row_major ? "row" : "column"}};
}

void add_reading_section(Page& page, const Json& summary) {
  constexpr std::size_t kMostListed = 200;
  const Json reading = reading_in(summary);
  if (reading.empty()) return;
  Texts notes = reading.value("notes", Texts{});
  notes.insert(notes.begin(), reading.value("format", ""));
  Texts left_out = reading.value("left_out", Texts{});
  page.heading("How the input was read");
  page.paragraph(fmt::format("Read as: {}. {}", fmt::join(notes, "; "),
                             left_out.empty() ? "Nothing was left out." : "These were left out."));
  if (left_out.size() > kMostListed) {
    left_out[kMostListed] = fmt::format("{} more, which summary.json lists", left_out.size() - kMostListed);
    left_out.resize(kMostListed + 1);
  }
  if (!left_out.empty()) page.list(left_out);
}

}  // namespace snmf
