#include <fmt/format.h>

#include "host/core/checks.hpp"
#include "host/core/hash.hpp"
#include "host/core/memory.hpp"
#include "host/io/arrays/formats.hpp"
#include "host/io/text/words.hpp"
#include "host/jobs/fit.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/results/topic_files.hpp"

namespace snmf {
namespace {

VocabularyRules vocabulary_rules(const Json& config) {
  VocabularyRules rules{config["stop_words"] == "english" ? kEnglishStopWords : "",
                        config["min_length"],
                        config["min_documents"],
                        config["max_document_share"],
                        {}};
  if (config["stop_words_file"].is_string())
    rules.stop_words = read_text(config["stop_words_file"].get<std::string>());
  if (!config["max_words"].is_null()) rules.max_words = config["max_words"];
  return rules;
}

}  // namespace

void run_topics(const Json& config, const JobContext& context) {
  const Options options = factorize_options(config);
  // Bad settings are refused before the documents are read.
  check_options({kMostLength, kMostLength}, options);
  const Corpus corpus =
      count_words({config["input"].get<std::string>(), config["text_field"], config["title_field"]},
                  vocabulary_rules(config), host_budget(options.resources).bytes);
  const Shape shape = corpus.counts.shape();
  Index empty = 0;
  for (Index j = 0; j < shape.columns; ++j)
    empty += corpus.counts.starts()[j] == corpus.counts.starts()[j + 1] ? 1 : 0;

  FitJob job{
      config,
      options,
      plan_factorization(DataView(corpus.counts).size(), options),
      {},
      fmt::format("input: {} words x {} documents ({} with none of those words; other files skipped: {})\n",
                  shape.rows, shape.columns, empty, corpus.skipped_files)};
  job.dataset.matrix =
      LoadedMatrix(config["weighting"] == "tfidf" ? tf_idf(corpus, shape.columns) : corpus.counts);
  const DataView x = job.dataset.matrix.data();
  job.dataset.hash = hash_of_matrix(x);
  job.summary = {{"empty_documents", empty}};
  job.names = {"topics.csv", "documents.csv", "vocabulary.csv", "X.mtx"};
  job.files = [&](const Result& result) {
    Files files = topic_files(result, corpus, config["top_words"]);
    files["X.mtx"] = matrix_market_content(*x.sparse());
    return files;
  };
  run_fit(job, context);
}

}  // namespace snmf
