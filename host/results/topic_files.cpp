#include "host/results/topic_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "host/core/sparseness.hpp"
#include "host/io/csv.hpp"

namespace snmf {
namespace {

double sum_of(std::span<const double> values) { return std::reduce(values.begin(), values.end()); }

/// The indices of the `most` largest values above `least`, largest first.
std::vector<Index> largest(std::span<const double> values, Index most, double least) {
  std::vector<Index> places(values.size());
  std::iota(places.begin(), places.end(), 0);
  const auto end = places.begin() + std::min(most, std::ssize(places));
  std::ranges::partial_sort(places, end, {}, [&](Index i) { return std::pair(-values[i], i); });
  places.erase(std::find_if(places.begin(), end, [&](Index i) { return !(values[i] > least); }),
               places.end());
  return places;
}

/// Less than this share would be shown as zero.
constexpr double kLeastShare = 5e-4;

struct Topics {
  /// The sum of each column of W. Multiplied by that topic's row of H, it gives word counts.
  std::vector<double> sizes;
  std::vector<std::string> labels;
  std::string table = "topic,topic_share,place,word,weight\n";

  Topics(const Result& result, const Corpus& corpus, Index top) {
    constexpr std::size_t kWordsInLabel = 4;
    const Matrix uses = result.h.transposed();
    std::vector<double> totals;
    for (Index k = 0; k < result.w.columns(); ++k) {
      sizes.push_back(sum_of(column_of(result.w, k)));
      totals.push_back(sizes[k] * sum_of(column_of(uses, k)));
    }
    const double total = sum_of(totals);
    for (Index k = 0; k < result.w.columns(); ++k) {
      std::vector<std::string_view> words;
      for (const Index row : largest(column_of(result.w, k), top, 1e-9 * sizes[k])) {
        words.push_back(corpus.words[row].text);
        table += fmt::format("{},{:.6g},{},{},{:.6g}\n", k, totals[k] / total, words.size(),
                             csv_text(words.back()), result.w(row, k) / sizes[k]);
      }
      words.resize(std::min(words.size(), kWordsInLabel));
      labels.push_back(fmt::format("{}", fmt::join(words, " ")));
    }
  }
};

std::string document_lines(const Result& result, const Corpus& corpus, const Topics& topics, Index document,
                           Index top) {
  std::vector<double> uses(topics.sizes.size());
  std::ranges::transform(topics.sizes, column_of(result.h, document), uses.begin(), std::multiplies{});
  const double total = sum_of(uses);
  const std::vector<Index> used = largest(uses, top, kLeastShare * total);
  const Index first = corpus.counts.starts()[document];
  const auto counts =
      std::span(corpus.counts.values()).subspan(first, corpus.counts.starts()[document + 1] - first);
  const std::vector<Index> frequent = largest(counts, top, 0);

  std::string lines;
  for (std::size_t i = 0; i < std::max({used.size(), frequent.size(), std::size_t{1}}); ++i) {
    lines += fmt::format(
        "{},{},{},{},{}\n", document, csv_text(corpus.titles[document]), i + 1,
        i < used.size()
            ? fmt::format("{},{:.6g},{}", used[i], uses[used[i]] / total, csv_text(topics.labels[used[i]]))
            : ",,",
        i < frequent.size()
            ? fmt::format("{},{}", csv_text(corpus.words[corpus.counts.rows()[first + frequent[i]]].text),
                          counts[frequent[i]])
            : ",");
  }
  return lines;
}

}  // namespace

Files topic_files(const Result& result, const Corpus& corpus, Index top) {
  Topics topics(result, corpus, top);
  Files files;
  files["topics.csv"] = std::move(topics.table);
  files["documents.csv"] =
      Content([&result, &corpus, topics = std::move(topics), top](const Content::Sink& sink) {
        sink("document,title,place,topic,topic_share,topic_words,word,count\n");
        for (Index document = 0; document < result.h.columns(); ++document)
          sink(document_lines(result, corpus, topics, document, top));
      });
  files["vocabulary.csv"] = Content([&corpus](const Content::Sink& sink) {
    sink("word,documents,count\n");
    for (const Word& word : corpus.words)
      sink(fmt::format("{},{},{}\n", csv_text(word.text), word.documents, word.count));
  });
  return files;
}

}  // namespace snmf
