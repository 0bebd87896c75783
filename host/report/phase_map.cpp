#include <fmt/format.h>

#include <algorithm>

#include "host/report/methods.hpp"
#include "host/report/study_figures.hpp"
#include "host/report/svg.hpp"

namespace snmf {
namespace {

constexpr std::size_t kMostCells = 2500;
constexpr double kCellWidth = 70;
constexpr double kCellHeight = 50;
constexpr double kHeaderHeight = 66;
constexpr double kLetterWidth = 7.2;
constexpr double kLegendLine = 20;
constexpr double kLeastWidth = 620;

struct Look {
  const char* colour;
  const char* label;
  /// The two lines of text in a cell that has one instance.
  const char* upper;
  const char* lower;
};

/// In the order of kScopedVerdicts. Most are Okabe and Ito's colours, which colour-blind readers can tell
/// apart.
constexpr std::array<Look, kScopedVerdicts.size()> kLooks{
    {{"#0072b2", "unique", "", "unique"},
     {"#009e73", "unique for the fitted product", "unique", "for WH"},
     {"#56b4e9", "locally unique", "locally", "unique"},
     {"#9fe0cb", "locally unique for the fitted product", "locally,", "for WH"},
     {"#d55e00", "not unique", "not", "unique"},
     {"#cc79a7", "not unique within the noise", "rival within", "the noise"},
     {"#f0e442", "no alternative found", "no other", "found"},
     {"#999999", "inconclusive", "incon-", "clusive"}}};

constexpr Look kRejected{"#000000", "along the top: the data rejects the imposed sparseness", "rejected",
                         "sparseness"};

/// A cell's background: white, blended toward the colour of `not_unique` by `share` and toward grey by
/// `undecided`.
std::string tint(double share, double undecided) {
  const auto channel = [&](double full) {
    return static_cast<int>(std::lround(std::lerp(250, full, 0.72 * share) - 55 * undecided));
  };
  return fmt::format("#{:02x}{:02x}{:02x}", channel(0xd5), channel(0x5e), channel(0));
}

std::string whole_percent(double share) { return fmt::format("{:.0f}", 100 * share); }

/// A sparseness if one is varied, and else the longest list.
std::string key_across(const GridView& view) {
  const std::vector<std::string> keys = view.varied_keys();
  const auto weight = [&](const std::string& key) {
    return std::pair(key.find("sparseness") != std::string::npos, view.grid[key].size());
  };
  return keys.empty() ? "rank" : *std::ranges::max_element(keys, {}, weight);
}

/// For a cell that has no share to give.
const Look& look_of(const CellTotals& cell) {
  if (cell.set_apart() > cell.verdicts.total()) return kRejected;
  return kLooks.at(std::ranges::max_element(cell.verdicts.counts) - cell.verdicts.counts.begin());
}

void draw_cell(Svg& svg, Svg::Point corner, double height, const CellTotals& cell) {
  constexpr double kBar = 6;
  const VerdictCounts& verdicts = cell.verdicts;
  const Index instances = cell.instances();
  const Share exact(verdicts.of(Uniqueness::kNotUnique, Scope::kData), instances);
  const Share noisy(verdicts.of(Uniqueness::kNotUnique, Scope::kWithinNoise), instances);
  const Share undecided(verdicts.of(Uniqueness::kNoAlternativeFound) +
                            verdicts.of(Uniqueness::kInconclusive) + cell.set_apart(),
                        instances);
  const double width = kCellWidth - 3;
  const double middle = corner.x + width / 2;
  svg.rectangle(corner, width, height - 3, tint(exact.value + noisy.value, undecided.value));
  if (instances == 1 || !cell.has_answer()) {
    const Look& look = look_of(cell);
    svg.text({middle, corner.y + 18}, look.upper, {.size = 11});
    svg.text({middle, corner.y + 33}, look.lower, {.size = 11});
  } else {
    svg.text({middle, corner.y + 20}, whole_percent(exact.value) + "%", {.size = 15, .is_bold = true});
    svg.text({middle, corner.y + 35}, whole_percent(exact.low) + "–" + whole_percent(exact.high),
             {.size = 11});
    if (noisy.value > 0)
      svg.text({middle, corner.y + 51}, "+ " + whole_percent(noisy.value) + "%", {.is_bold = true});
  }
  if (cell.is_solver_limited())
    svg.text({corner.x + width - 6, corner.y + 13}, "*", {.size = 16, .is_bold = true});
  const auto width_of = [&](Index count) {
    return width * static_cast<double>(count) / static_cast<double>(instances);
  };
  if (cell.rejected > 0) svg.rectangle(corner, width_of(cell.rejected), kBar / 2, kRejected.colour);
  for (std::size_t i = 0; i < kLooks.size(); ++i) {
    const double part = width_of(verdicts.counts.at(i));
    if (part > 0) svg.rectangle({corner.x, corner.y + height - 3 - kBar}, part, kBar, kLooks.at(i).colour);
    corner.x += part;
  }
}

/// Moves `at` on to the next entry's place.
void draw_legend_entry(Svg& svg, Svg::Point& at, const Look& look) {
  svg.rectangle({at.x, at.y - 8}, 16, 8, look.colour);
  svg.text({at.x + 21, at.y}, look.label, {.size = 12, .anchor = "start"});
  at.x += 36 + 6.2 * static_cast<double>(std::string_view(look.label).size());
}

/// The verdicts about the data have one line, those in other scopes a second, and the rejected a third.
std::vector<std::vector<Look>> legend_lines(bool has_scopes, bool has_rejected) {
  std::vector<std::vector<Look>> lines(2);
  for (std::size_t i = 0; i < kLooks.size(); ++i)
    lines[kScopedVerdicts.at(i).scope == Scope::kData ? 0 : 1].push_back(kLooks.at(i));
  if (!has_scopes) lines.pop_back();
  if (has_rejected) lines.push_back({kRejected});
  return lines;
}

bool has_scope(const std::vector<CellTotals>& by_cell, Scope scope) {
  return std::ranges::any_of(by_cell, [&](const CellTotals& cell) {
    return std::ranges::any_of(kScopedVerdicts, [&](const ScopedVerdict& each) {
      return cell.verdicts.of(each.uniqueness, scope) > 0;
    });
  });
}

}  // namespace

Files phase_map_files(const GridView& view, const std::vector<CellTotals>& by_cell) {
  Files files;
  if (by_cell.size() > kMostCells) return files;
  const std::string across = key_across(view);
  const std::vector<GridView::Line> rows = view.lines_along({across});
  const std::size_t columns = view.grid[across].size();
  std::size_t longest = 0;
  for (const GridView::Line& row : rows) longest = std::max(longest, row.label.size());
  const bool has_noise = has_scope(by_cell, Scope::kWithinNoise);
  const bool has_scopes = has_noise || has_scope(by_cell, Scope::kFittedProduct);
  const bool has_third_line = has_noise && view.instances > 1;
  const double cell_height = kCellHeight + (has_third_line ? 16 : 0);
  const std::string title = view.instances == 1
                                ? "The verdict in each cell"
                                : "Share of instances with a second solution, and its 95% interval";
  const double left = 24 + kLetterWidth * static_cast<double>(longest);
  const double right = left + kCellWidth * static_cast<double>(columns);
  const double width = std::max(kLeastWidth + (has_scopes ? 80 : 0), right + 16);
  const std::vector<std::string> subtitle = wrapped(view.conditions(), width);
  const double bottom = kHeaderHeight + kTextLine * static_cast<double>(subtitle.size() - 1) +
                        cell_height * static_cast<double>(rows.size());
  const std::vector<std::vector<Look>> legend = legend_lines(
      has_scopes, std::ranges::any_of(by_cell, [](const CellTotals& cell) { return cell.rejected > 0; }));
  std::vector<const char*> notes;
  if (has_third_line)
    notes.push_back(
        "The first share counts exact ties. The share after + has a rival only within the noise.");
  if (std::ranges::any_of(by_cell, &CellTotals::is_solver_limited))
    notes.push_back(
        "* Restarts did not converge or fell short, so the solver decided how often the truth was "
        "recovered.");
  Svg svg(width, bottom + 64 + kLegendLine * static_cast<double>(legend.size() + notes.size()), title);
  svg.heading(title, subtitle);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const double y = bottom - cell_height * static_cast<double>(row + 1);
    svg.text({left - 9, y + 28}, rows[row].label, {.anchor = "end"});
    for (std::size_t column = 0; column < columns; ++column) {
      const double x = left + kCellWidth * static_cast<double>(column);
      draw_cell(svg, {x, y}, cell_height, by_cell[rows[row].cells[column]]);
      if (row == 0)
        svg.text({x + kCellWidth / 2 - 1.5, bottom + 15}, grid_text(view.grid[across][column]), {});
    }
  }
  svg.text({(left + right) / 2, bottom + 37}, grid_label(across), {.size = 14});
  double baseline = bottom + 68;
  for (const std::vector<Look>& line : legend) {
    Svg::Point at{16, baseline};
    for (const Look& look : line) draw_legend_entry(svg, at, look);
    baseline += kLegendLine;
  }
  for (const char* note : notes) {
    svg.text({16, baseline}, note, {.size = 12, .anchor = "start", .colour = "#555"});
    baseline += kLegendLine;
  }
  files["phase_map.svg"] = svg.file();
  return files;
}

}  // namespace snmf
