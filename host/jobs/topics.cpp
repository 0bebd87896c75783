#include <fmt/format.h>

#include <unordered_map>

#include "host/core/checks.hpp"
#include "host/core/memory.hpp"
#include "host/core/method.hpp"
#include "host/core/scan.hpp"
#include "host/io/arrays/formats.hpp"
#include "host/io/text/words.hpp"
#include "host/jobs/fit.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/matched_inputs.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/report/sections.hpp"
#include "host/results/topic_files.hpp"
#include "host/solve/device_choice.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

constexpr const char* kTopicsSettings = R"json({
  "input": {"description": "A folder of .txt or .md files, or a file of JSON Lines", "type": "string",
      "format": "path"},
  "rank": {"like": "rank_value"},
  "text_field": {"description": "In JSON Lines, the field with a document's text", "type": "string",
      "default": "text"},
  "title_field": {"description": "And the one with its title, if it has one", "type": "string",
      "default": "title"},
  "stop_words": {"description": "The list of words to leave out", "type": "string",
      "enum": ["english", "none"], "default": "english"},
  "stop_words_file": {"description": "A text file of words to leave out, in place of that list",
      "type": ["string", "null"], "format": "path", "default": null},
  "min_length": {"description": "The fewest characters in a word", "type": "integer", "minimum": 1,
      "maximum": 100, "default": 2},
  "min_documents": {"description": "The fewest documents that a word must be in", "type": "integer",
      "minimum": 1, "maximum": 2147483647, "default": 2},
  "max_document_share": {"description": "The largest share of documents that a word may be in",
      "type": "number", "minimum": 0, "maximum": 1, "default": 0.95},
  "max_words": {"description": "Keep only this many of the most frequent words",
      "type": ["integer", "null"], "minimum": 1, "maximum": 2147483647, "default": 20000},
  "weighting": {"description": "What the matrix holds", "type": "string", "enum": ["counts", "tfidf"],
      "default": "counts"},
  "top_words": {"description": "Lines in the tables for each topic and document", "type": "integer",
      "minimum": 1, "maximum": 10000, "default": 10},
  "loss": {"like": "any_loss", "default": "kl"}, "model_terms": {}, "init_w": {}, "fixed_w": {},
  "sparseness_w": {}, "sparseness_h": {}, "solver": {}, "momentum": {},
  "refine": {}, "restarts": {}, "seed": {}, "max_iter": {"default": 1000}, "tol": {},
  "precision": {"default": "float32"}, "verdict": {}, "device": {}, "threads": {}, "memory_limit": {}
})json";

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

/// Known topics, with a row for each word of the corpus. Their labels are read as the documents' words are.
Matrix in_vocabulary(const Factor& seeds, const std::vector<Word>& words, const JobContext& context) {
  if (seeds.labels.rows.empty()) return seeds.values;
  std::unordered_map<std::string_view, Index> places;
  for (Index row = 0; row < std::ssize(words); ++row) places[words[row].text] = row;
  Matrix known(std::ssize(words), seeds.values.columns());
  std::vector<std::string> absent;
  WordSplitter splitter;
  for (Index row = 0; row < seeds.values.rows(); ++row) {
    const std::string label = shown(seeds.labels.rows[row]);
    bool is_used = false;
    splitter.for_each_word(label, [&](const std::string& word, int /*length*/) {
      if (!places.contains(word)) return;
      is_used = true;
      for (Index k = 0; k < known.columns(); ++k) known(places[word], k) += seeds.values(row, k);
    });
    if (!is_used) absent.push_back(label);
  }
  if (!absent.empty()) {
    context.warn(
        fmt::format("{} of the {} words of init_w are not in the vocabulary, and are left out, such as {}",
                    absent.size(), seeds.values.rows(), brief(absent.front())));
  }
  return known;
}

void run_topics(const Json& config, const JobContext& context) {
  if (!context.arrays.empty()) throw InputError("topics reads documents; give their path as input");
  Options options = factorize_options(config);
  const Index fixed = std::exchange(options.fixed_w, 0);
  // Bad settings are refused before the documents are read.
  check_options({kMostLength, kMostLength}, options);
  resolve({{kMostLength, kMostLength}}, options);
  if (beta_of(options.loss, options.beta) <= 0)
    throw InputError("word counts have zeros, at which this divergence is infinite; use a beta above 0");
  // What `auto` wants depends on the matrix's size, which only the reading tells.
  if (options.resources.device == Device::kCuda) {
    Workload any_sparse_fit;
    add_fit(any_sparse_fit, {.shape = {kMostLength, kMostLength}, .nonzeros = 1}, options);
    start_gpus_meanwhile(options.resources, any_sparse_fit);
  }
  const Factor seeds = load_fixed_columns(config, context);
  const Corpus corpus =
      count_words({config["input"].get<std::string>(), config["text_field"], config["title_field"]},
                  vocabulary_rules(config), host_budget(options.resources).bytes);
  const Shape shape = corpus.counts.shape();
  options.fixed_w = fixed;
  options = ModelFiles{{}, in_vocabulary(seeds, corpus.words, context)}.added_to(options);
  Index empty = 0;
  for (Index j = 0; j < shape.columns; ++j)
    empty += corpus.counts.starts()[j] == corpus.counts.starts()[j + 1] ? 1 : 0;

  const bool is_dense = kernels::needs_every_entry(working_loss(options));
  FitJob job{
      config,
      options,
      plan_factorization(is_dense ? DataSize{shape} : DataView(corpus.counts).size(), options),
      {},
      fmt::format("input: {} words x {} documents ({} with none of those words; other files skipped: {})\n",
                  shape.rows, shape.columns, empty, corpus.skipped_files)};
  const LoadedMatrix sparse(config["weighting"] == "tfidf" ? tf_idf(corpus, shape.columns) : corpus.counts);
  job.dataset.hash = hash_of_matrix(sparse.data());
  if (is_dense) {
    const auto dense = std::make_shared<Matrix>(sparse.data().sparse()->dense());
    job.dataset.matrix = {dense->view(), dense};
  } else {
    job.dataset.matrix = sparse;
  }
  job.summary = {{"empty_documents", empty}};
  for (const std::string& name : seeds.labels.columns) job.summary["fixed_names"].push_back(shown(name));
  job.names = {"topics.csv", "documents.csv", "vocabulary.csv", "X.mtx"};
  job.files = [&](const Result& result) {
    Files files = topic_files(result, corpus, config["top_words"]);
    files["X.mtx"] = matrix_market_content(*sparse.data().sparse());
    return files;
  };
  run_fit(job, context);
}

std::string vocabulary_methods(const ResultFacts& facts) {
  const std::string stop_list =
      facts.has("stop_words_file")
          ? "a custom stop list"
          : (facts.text("stop_words") == "none" ? "no stop list" : "an English stop list");
  return facts.fill(
             "The {columns} documents were split into case-folded words by Unicode's rules (ICU), with ") +
         stop_list +
         facts.fill(
             ". Of the words in at least {min_documents} documents and at most a share of "
             "{max_document_share} of them, {rows} were kept") +
         (facts.text("weighting") == "tfidf" ? ", weighted by tf-idf. " : ", as counts. ");
}

std::string topics_methods(const ResultFacts& facts) {
  return vocabulary_methods(facts) + fit_methods(facts);
}

void add_topics(Report& report) {
  add_topic_sections(report.page(), report.folder(),
                     report.facts().all().value("fixed_names", std::vector<std::string>{}));
}

}  // namespace

JobKind topics_job() {
  return {.name = "topics",
          .description = "Find topics in a collection of documents",
          .settings = kTopicsSettings,
          .examples = {"articles.jsonl --rank 20 --out out/topics"},
          .run = run_topics,
          .may_change = {"top_words"},
          .report = {.title = "Topics", .methods = topics_methods, .add_opening = [](Report& report) {
                       report.add_fit(), add_topics(report);
                     }}};
}

}  // namespace snmf
