#include "host/io/text/corpus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "host/core/checks.hpp"
#include "host/core/files.hpp"
#include "host/core/memory.hpp"
#include "host/io/text/words.hpp"

namespace snmf {
namespace {

using EntryList = std::vector<SparseMatrix::Entry>;

/// Counts every word that is neither too short nor a stop word. Words are numbered in the order first seen.
class Counter {
 public:
  explicit Counter(const VocabularyRules& rules) : min_length_(rules.min_length) {
    splitter_.for_each_word(rules.stop_words,
                            [&](const std::string& word, int) { numbers_[word] = kStopped; });
  }

  void add(const std::string& text, std::int32_t document) {
    splitter_.for_each_word(text, [&](const std::string& word, int length) {
      if (length < min_length_) return;
      const auto [known, is_new] = numbers_.try_emplace(word, static_cast<std::int32_t>(words.size()));
      if (is_new) {
        words.push_back({word});
        latest_entry_.push_back(0);
        word_bytes_ += kBytesPerWord + 2 * static_cast<double>(word.size());
      }
      const std::int32_t number = known->second;
      if (number == kStopped) return;
      if (is_new || entries[latest_entry_[number]].column != document) {
        latest_entry_[number] = std::ssize(entries);
        entries.push_back({number, document, 0});
        ++words[number].documents;
      }
      ++entries[latest_entry_[number]].value;
      ++words[number].count;
    });
  }

  /// While a vector reallocates, it takes up to three times the size of its entries.
  [[nodiscard]] double bytes() const {
    return word_bytes_ + 3.0 * sizeof(SparseMatrix::Entry) * static_cast<double>(entries.size());
  }

  std::vector<Word> words;
  EntryList entries;

 private:
  static constexpr std::int32_t kStopped = -1;
  static constexpr double kBytesPerWord = 200;

  WordSplitter splitter_;
  int min_length_;
  std::unordered_map<std::string, std::int32_t> numbers_;
  std::vector<Index> latest_entry_;
  double word_bytes_ = 0;
};

std::vector<std::int32_t> kept_words(const std::vector<Word>& words, const VocabularyRules& rules,
                                     Index documents) {
  std::vector<std::int32_t> kept;
  for (std::int32_t i = 0; i < std::ssize(words); ++i) {
    const double share = static_cast<double>(words[i].documents) / static_cast<double>(documents);
    if (words[i].documents >= rules.min_documents && share <= rules.max_document_share) kept.push_back(i);
  }
  const auto text_of = [&](std::int32_t i) { return std::string_view(words[i].text); };
  if (rules.max_words && std::ssize(kept) > *rules.max_words) {
    std::ranges::sort(kept, {}, [&](std::int32_t i) { return std::pair(-words[i].count, text_of(i)); });
    kept.resize(*rules.max_words);
  }
  std::ranges::sort(kept, {}, text_of);
  return kept;
}

/// Fills `counter`. The corpus returned has titles, but no words or counts yet.
Corpus read_into(Counter& counter, const DocumentSource& source, double most_bytes) {
  Corpus corpus;
  corpus.skipped_files = read_documents(source, [&](Document document) {
    if (std::ssize(corpus.titles) == kMostLength) refuse_file(source.path, "has too many documents");
    counter.add(document.text, static_cast<std::int32_t>(corpus.titles.size()));
    corpus.titles.push_back(std::move(document.title));
    Budget{most_bytes, "the limit is"}.require(counter.bytes(), "counting the words");
  });
  return corpus;
}

/// `rows` has each counted word's row, or -1.
void keep_counts(EntryList entries, const std::vector<std::int32_t>& rows, Corpus& corpus) {
  for (SparseMatrix::Entry& entry : entries) entry.row = rows[entry.row];
  std::erase_if(entries, [](const SparseMatrix::Entry& entry) { return entry.row < 0; });
  corpus.counts = SparseMatrix({std::ssize(corpus.words), std::ssize(corpus.titles)}, std::move(entries));
}

}  // namespace

Corpus count_words(const DocumentSource& source, const VocabularyRules& rules, double most_bytes) {
  Counter counter(rules);
  Corpus corpus = read_into(counter, source, most_bytes);
  const Index documents = std::ssize(corpus.titles);
  std::vector<std::int32_t> rows(counter.words.size(), -1);
  for (const std::int32_t word : kept_words(counter.words, rules, documents)) {
    rows[word] = static_cast<std::int32_t>(corpus.words.size());
    corpus.words.push_back(std::move(counter.words[word]));
  }
  if (corpus.words.empty()) {
    refuse_file(
        source.path,
        fmt::format(
            "has {} different words in {} documents, and none is in at least {} and at most a share of {} "
            "of them; lower min_documents, or raise max_document_share",
            counter.words.size(), documents, rules.min_documents, rules.max_document_share));
  }
  keep_counts(std::move(counter.entries), rows, corpus);
  return corpus;
}

Corpus count_known_words(const DocumentSource& source, std::vector<Word> words, double most_bytes) {
  Counter counter({"", 1, 1, 1, {}});
  Corpus corpus = read_into(counter, source, most_bytes);
  corpus.words = std::move(words);
  std::unordered_map<std::string_view, std::int32_t> known;
  for (std::int32_t row = 0; row < std::ssize(corpus.words); ++row) known[corpus.words[row].text] = row;
  std::vector<std::int32_t> rows(counter.words.size());
  std::ranges::transform(counter.words, rows.begin(), [&](const Word& word) {
    return known.contains(word.text) ? known.at(word.text) : -1;
  });
  keep_counts(std::move(counter.entries), rows, corpus);
  return corpus;
}

SparseMatrix tf_idf(const Corpus& corpus, Index documents) {
  const Shape shape = corpus.counts.shape();
  EntryList entries;
  entries.reserve(corpus.counts.nonzeros());
  std::vector<double> squares(shape.columns);
  corpus.counts.for_each([&](Index row, Index column, double count) {
    const double weight = count * (1 + std::log(static_cast<double>(1 + documents) /
                                                static_cast<double>(1 + corpus.words[row].documents)));
    entries.push_back({static_cast<std::int32_t>(row), static_cast<std::int32_t>(column), weight});
    squares[column] += weight * weight;
  });
  for (SparseMatrix::Entry& entry : entries) entry.value /= std::sqrt(squares[entry.column]);
  return {shape, std::move(entries)};
}

}  // namespace snmf
