#include "host/report/survey_files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/io/csv.hpp"
#include "host/io/labels.hpp"
#include "host/report/line_chart.hpp"
#include "host/report/pictures.hpp"
#include "host/report/report.hpp"
#include "host/report/svg.hpp"

namespace snmf {
namespace {

using Candidates = std::vector<Candidate>;

std::string setting_fields(const Options& options) {
  const auto field = [](std::optional<double> value) { return value ? fmt::format("{}", *value) : ""; };
  return fmt::format("{},{},{}", options.rank, field(options.sparseness_w), field(options.sparseness_h));
}

std::string ranks_csv(const Candidates& candidates) {
  const auto if_known = [](double value) { return std::isnan(value) ? "" : fmt::format("{}", value); };
  std::string text =
      "rank,sparseness_w,sparseness_h,held_out,held_out_se,stability,stability_se,cophenetic,relative_error,"
      "unconverged,split_half,split_half_se,unconverged_folds\n";
  for (const auto& [options, result] : candidates) {
    text += fmt::format("{},{},{},{},{},{},{},{},{},{},{}\n", setting_fields(options), result.held_out().mean,
                        result.held_out().error, result.stability.mean, result.stability.error,
                        if_known(result.consensus.cophenetic), result.relative_error, result.unconverged,
                        if_known(result.split_half().mean), if_known(result.split_half().error),
                        result.unconverged_folds);
  }
  return text;
}

struct Curve {
  const char* title;
  const char* subtitle;
  const char* label;
  Measured (*of)(const Surveyed&);
};

/// A line for each sparseness, over the ranks.
std::string curve_svg(const Candidates& candidates, const Recommendation& recommendation,
                      const Curve& curve) {
  constexpr std::array kColours{kBlue, kVermilion, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"};
  std::vector<std::string> lines;
  double least = HUGE_VAL;
  double most = 0;
  for (const auto& [options, result] : candidates) {
    if (std::ranges::count(lines, describe(options, false)) == 0) lines.push_back(describe(options, false));
    const auto [mean, error] = curve.of(result);
    least = std::min(least, std::max(mean - error, mean / 2)), most = std::max(most, mean + error);
  }
  // A rank far too high can predict wildly, which must not flatten the rest.
  least = std::min(least, most);
  most = std::min(most, std::max(1.5, 2 * least));
  const auto [first, last] =
      std::ranges::minmax(candidates, {}, [](const Candidate& each) { return each.options.rank; });
  const Chart::Axis axis = Chart::Axis::around(curve.label, least, most);
  const bool has_cut_short = std::ranges::any_of(candidates, &Candidate::is_cut_short);
  Chart chart(
      curve.title,
      fmt::format("{}{}", curve.subtitle, has_cut_short ? ". At a ring, most fits reached max_iter" : ""),
      {"rank", static_cast<double>(first.options.rank) - 0.5, static_cast<double>(last.options.rank) + 0.5,
       false, true},
      axis);
  for (std::size_t line = 0; line < std::min(lines.size(), kColours.size()); ++line) {
    const char* const colour = kColours.at(line);
    std::vector<std::pair<Svg::Point, bool>> marks;
    for (const Candidate& each : candidates) {
      const auto [mean, error] = curve.of(each.result);
      if (describe(each.options, false) != lines[line] || std::isnan(mean)) continue;
      const auto at = [&](double value) {
        return chart.at(static_cast<double>(each.options.rank), std::clamp(value, axis.low, axis.high));
      };
      if (!marks.empty()) chart.svg.line(marks.back().first, at(mean), colour, 1.2);
      if (recommendation.is_clear && &each == &candidates[recommendation.candidate])
        chart.svg.dot(at(mean), 11, colour, 0.25);
      chart.svg.line(at(mean - error), at(mean + error), colour, 2.5);
      marks.emplace_back(at(mean), each.is_cut_short());
    }
    for (const auto& [at, is_doubtful] : marks) draw_mark(chart.svg, at, colour, is_doubtful);
    if (lines.size() > 1) chart.explain(colour, lines[line]);
  }
  return chart.svg.file();
}

std::string consensus_svg(const Candidates& candidates, const Options& chosen) {
  constexpr double kSide = 150;
  constexpr std::size_t kAcross = 5;
  constexpr std::size_t kMost = 30;
  std::vector<const Candidate*> shown;
  for (const Candidate& each : candidates) {
    if (describe(each.options, false) == describe(chosen, false) && shown.size() < kMost &&
        (each.options.rank > 1 || chosen.rank == 1))
      shown.push_back(&each);
  }
  const auto corner = [&](std::size_t across, std::size_t down) {
    return Svg::Point{12 + static_cast<double>(across) * (kSide + 12),
                      28 + static_cast<double>(down) * (kSide + 30)};
  };
  const Svg::Point end = corner(kAcross, (shown.size() + kAcross - 1) / kAcross);
  Svg svg(end.x, end.y - 20, "How often restarts put two samples together");
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const Svg::Point at = corner(i % kAcross, i / kAcross);
    const Matrix& picture = shown[i]->result.consensus.picture;
    svg.text({at.x + kSide / 2, at.y - 6}, fmt::format("rank {}", shown[i]->options.rank), {});
    svg.picture(at, kSide,
                montage_png(MatrixView::column_major(picture.data(), {std::ssize(picture.values()), 1}),
                            {picture.shape()}, {1, 1, true}));
  }
  return svg.file();
}

}  // namespace

std::vector<std::string> survey_names() {
  return with_common_names({"ranks.csv", "clusters.csv", "held_out.svg", "agreement.svg", "cophenetic.svg",
                            "consensus.svg", kStoreName});
}

Files survey_files(const Candidates& candidates, const Recommendation& recommendation,
                   const std::vector<std::string>& sample_labels) {
  const auto figure = [&](const Curve& curve) { return curve_svg(candidates, recommendation, curve); };
  Files files;
  files["ranks.csv"] = ranks_csv(candidates);
  files["held_out.svg"] = figure({"Error on held-out entries", "The mean over folds, with one standard error",
                                  "held-out error", [](const Surveyed& each) { return each.held_out(); }});
  files["agreement.svg"] =
      figure({"Stability across restarts", "At 1, all restarts find the same components",
              "mean cosine of matched components", [](const Surveyed& each) { return each.stability; }});
  files["cophenetic.svg"] =
      figure({"Consensus of the samples' clusters", "At 1, all restarts cluster the samples alike",
              "cophenetic correlation", [](const Surveyed& each) {
                return Measured{each.consensus.cophenetic, 0};
              }});
  files["consensus.svg"] = consensus_svg(candidates, candidates[recommendation.candidate].options);
  files["clusters.csv"] = Content([&candidates, &sample_labels](const Content::Sink& sink) {
    sink("rank,sparseness_w,sparseness_h,sample,label,cluster,agreement\n");
    for (const auto& [options, result] : candidates) {
      for (std::size_t j = 0; j < result.consensus.clusters.size(); ++j) {
        sink(fmt::format("{},{},{},{},{:.4g}\n", setting_fields(options), j,
                         sample_labels.empty() ? "" : csv_text(shown(sample_labels[j])),
                         result.consensus.clusters[j], result.consensus.agreement[j]));
      }
    }
  });
  return files;
}

}  // namespace snmf
