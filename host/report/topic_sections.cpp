#include "host/report/sections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/io/csv.hpp"

namespace snmf {
namespace {

constexpr std::size_t kMostTopics = 1000;
constexpr std::size_t kMostDocuments = 3000;
constexpr double kMostPlaces = 10;

std::string percent(double share) { return std::isfinite(share) ? fmt::format("{:.1f}%", 100 * share) : ""; }

void add_topics(Page& page, const std::filesystem::path& table, const std::vector<std::string>& fixed_names) {
  struct Topic {
    std::string number;
    std::string name;
    double share;
    std::vector<Page::Row> words;
  };
  std::vector<Topic> topics;
  read_csv(table, [&](const CsvRow& row) {
    if (topics.empty() || topics.back().number != row.at("topic")) {
      topics.push_back({row.at("topic"),
                        topics.size() < fixed_names.size() ? ", given as " + fixed_names[topics.size()] : "",
                        std::max(0.0, number_in(row, "topic_share")),
                        {}});
    }
    if (number_in(row, "place") <= kMostPlaces)
      topics.back().words.push_back({row.at("word"), percent(number_in(row, "weight"))});
    return true;
  });
  std::ranges::stable_sort(topics, std::greater{}, &Topic::share);
  page.heading("Topics");
  page.paragraph(fmt::format(
      "Largest first, with each topic's share of the collection and each word's share of its topic.{}",
      topics.size() > kMostTopics ? fmt::format(" These are {} of them; topics.csv has all.", kMostTopics)
                                  : ""));
  topics.resize(std::min(topics.size(), kMostTopics));
  page.open_cards();
  for (const Topic& topic : topics) {
    page.open_card(fmt::format("Topic {}{} ({})", topic.number, topic.name, percent(topic.share)));
    page.table({}, topic.words);
    page.close();
  }
  page.close();
}

void add_documents(Page& page, const std::filesystem::path& table) {
  page.heading("Documents");
  page.paragraph("Open one to see the topics that rebuild it, beside its most frequent words.");
  std::vector<Page::Row> rows;
  std::string summary;
  std::size_t shown = 0;
  const auto flush = [&] {
    if (rows.empty()) return;
    page.open_fold(summary);
    page.table({"Topic", "Share", "Word", "Count"}, std::exchange(rows, {}));
    page.close();
    ++shown;
  };
  read_csv(table, [&](const CsvRow& row) {
    if (row.at("place") == "1") {
      flush();
      if (shown == kMostDocuments) return false;
      summary = row.at("title");
    }
    if (number_in(row, "place") > kMostPlaces) return true;
    rows.push_back({row.at("topic").empty() ? "" : row.at("topic") + ": " + row.at("topic_words"),
                    percent(number_in(row, "topic_share")), row.at("word"), row.at("count")});
    return true;
  });
  if (shown == kMostDocuments)
    page.paragraph(fmt::format("These are the first {}; documents.csv has all.", shown));
  flush();
}

}  // namespace

void add_topic_sections(Page& page, const std::filesystem::path& folder,
                        const std::vector<std::string>& fixed_names) {
  add_topics(page, folder / "topics.csv", fixed_names);
  add_documents(page, folder / "documents.csv");
}

}  // namespace snmf
