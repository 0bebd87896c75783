// Topics as tables.
#pragma once

#include "host/io/text/corpus.hpp"
#include "host/results/output_folder.hpp"
#include "snmf/factorize.hpp"

namespace snmf {

/// topics.csv, documents.csv and vocabulary.csv, with `top` lines for each topic and document. The result and
/// the corpus must outlive them.
Files topic_files(const Result& result, const Corpus& corpus, Index top);

}  // namespace snmf
