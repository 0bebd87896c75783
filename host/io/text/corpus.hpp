// From documents to a matrix of words by documents.
#pragma once

#include <optional>

#include "host/io/text/documents.hpp"
#include "snmf/sparse.hpp"

namespace snmf {

struct VocabularyRules {
  /// As text, which is split and folded as the documents are.
  std::string stop_words;
  int min_length = 2;
  Index min_documents = 1;
  double max_document_share = 1;
  /// The most frequent are kept.
  std::optional<Index> max_words;
};

struct Word {
  std::string text;
  Index documents = 0;
  Index count = 0;
};

struct Corpus {
  /// The rows, in the order of their bytes.
  std::vector<Word> words;
  /// The columns.
  std::vector<std::string> titles;
  SparseMatrix counts;
  Index skipped_files = 0;
};

/// Throws InputError if no word is left, or if the counts outgrow `most_bytes`.
Corpus count_words(const DocumentSource& source, const VocabularyRules& rules, double most_bytes);

/// Counts only the words of an earlier corpus, which keep that corpus's frequencies.
Corpus count_known_words(const DocumentSource& source, std::vector<Word> words, double most_bytes);

/// Each count times  1 + log((1 + documents) / (1 + documents with the word)),  with each column then at
/// 2-norm 1.
SparseMatrix tf_idf(const Corpus& corpus, Index documents);

}  // namespace snmf
