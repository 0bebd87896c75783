#include "host/io/entry_list.hpp"

#include <fmt/format.h>

#include "host/core/json.hpp"
#include "host/core/spelling.hpp"
#include "host/io/tables/odd_edge.hpp"

namespace snmf {

std::optional<std::string> doubt_about_entry_list(const Input& input, const ReadOptions& options) {
  const std::vector<std::string>& labels = input.labels.rows;
  if (input.format != "table" || labels.empty() || !options.choices.columns.keep.empty()) return std::nullopt;
  // An entry may come with its time, or an identifier of its own.
  const Index others = std::ranges::count_if(input.labels.columns, [](const std::string& name) {
    return names_labels(name) || names_an_axis(name);
  });
  if (input.shape.columns - others > 1) return std::nullopt;
  const std::vector<Index> counts = distinct_in_each_part(labels);
  if (counts.size() < 2 || std::ranges::min(counts) == std::ssize(labels)) return std::nullopt;
  return fmt::format(
      "looks like a list of entries, with one on each line (the first is for {}), and not like a matrix. "
      "Pivot "
      "it into a row for each feature and a column for each sample, or save it as MatrixMarket if the "
      "entries that it lacks are zeros. If it is one sample, use {}",
      brief(shown(labels[0])), setting("keep_columns", "1:"));
}

}  // namespace snmf
