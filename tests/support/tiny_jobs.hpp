// A tiny run of every kind of job, and all that it produces apart from times and the echo of its settings.
#pragma once

#include <fmt/format.h>

#include <map>
#include <regex>
#include <set>

#include "host/jobs/settings/schema.hpp"
#include "tests/support/command.hpp"
#include "tests/support/npy_file.hpp"

namespace snmf::test {

/// What a job produced, by file or stream.
using Products = std::map<std::string, std::string>;

struct TinyRun {
  Products products;
  /// Those about settings with no use. They are not among the products.
  std::vector<std::string> notes;
  /// Empty if the job ran.
  std::string refusal;
};

class WithTinyJobs : public WithCommand {
 protected:
  void SetUp() override {
    WithCommand::SetUp();
    earlier_folder_ = fs::current_path();
    fs::current_path(folder);
    write("x.csv", table(12, 14));
    write("holes.csv", "nan" + table(12, 14).substr(1));
    write("w.csv", table(12, 2, 2));
    write("h.csv", table(2, 14, 3));
    write("documents.jsonl", documents(1));
  }
  void TearDown() override {
    fs::current_path(earlier_folder_);
    WithCommand::TearDown();
  }

  /// Whole numbers from 1 to 9.
  static std::string table(Index rows, Index columns, unsigned seed = 1) {
    std::mt19937 random(seed);
    std::string text;
    for (Index i = 0; i < rows * columns; ++i)
      text += fmt::format("{}{}", 1 + random() % 9, (i + 1) % columns == 0 ? '\n' : ',');
    return text;
  }

  static std::string documents(unsigned seed) {
    const std::array words{"the", "and", "ox", "cat", "dog", "heron", "badger", "otter", "salmon", "spider"};
    std::mt19937 random(seed);
    std::string lines;
    for (int number = 0; number < 12; ++number) {
      std::string text;
      for (int i = 0; i < 9; ++i) text += fmt::format("{} ", words.at(random() % words.size()));
      lines +=
          Json{{"text", text}, {"body", text + "cat"}, {"name", fmt::format("no. {}", number)}}.dump() + "\n";
    }
    return lines;
  }

  /// The job's tiny config with `changes`, which are the inside of a JSON object. A null takes a key out.
  static Json tiny(const std::string& job, const std::string& changes = "") {
    static const Json configs = Json::parse(R"({
      "factorize": {"input": "x.csv", "rank": 2},
      "inspect": {"input": "x.csv", "json": true},
      "rank": {"input": "x.csv", "ranks": 2, "folds": 3, "restarts": 3, "max_iter": 20, "shrinkage": 0.1},
      "transform": {"model": "w.csv", "input": "x.csv"},
      "topics": {"input": "documents.jsonl", "rank": 2, "max_iter": 30},
      "pca": {"input": "x.csv", "rank": 2},
      "vq": {"input": "x.csv", "rank": 4, "restarts": 1},
      "compare": {"input": "x.csv", "rank": 2, "image_shape": "4x3", "max_iter": 30},
      "project": {"input": "x.csv", "along": "rows", "sparseness": 0.5},
      "certify": {"w": "w.csv", "h": "h.csv", "fixed": "none", "restarts": 2},
      "study": {"grid": {"rows": 6, "columns": 9, "rank": 2}, "instances": 1, "restarts": 2},
      "simulation": {"rank": 2, "accepted": 20, "threshold": 0.1},
      "bench": {"input": "x.csv", "rank": 2, "max_iter": 20}})");
    Json config = configs.at(job);
    config["job"] = job;
    if (rules_of(job).contains("threads")) config["threads"] = 1;
    config.merge_patch(Json::parse("{" + changes + "}"));
    return config;
  }

  /// `key` may be nested, such as grid.rank.
  static Json with(Json config, const std::string& key, const Json& value) {
    config[Json::json_pointer("/" + std::regex_replace(key, std::regex("\\."), "/"))] = value;
    return config;
  }

  TinyRun run(const Json& config) {
    const std::string job = config["job"];
    const fs::path out = job == "inspect" ? "" : (job == "project" ? "r/x.npy" : "r");
    fs::remove_all("r");
    TinyRun run;
    const auto listen = [&](const std::string& lines) {
      if (lines.find("has no use") != std::string::npos) return run.notes.push_back(lines);
      run.products["messages"] += lines;
    };
    try {
      const JobResult result = run_job(config.dump(), {.out = out, .on_message = listen});
      run.products["text"] = std::regex_replace(result.text, std::regex(R"( in \S+ s\b)"), "");
    } catch (const InputError& error) {
      return {.products = {}, .notes = {}, .refusal = error.what()};
    }
    if (!out.empty()) add_files(run.products);
    return run;
  }

 private:
  static void add_files(Products& products) {
    const std::set<std::string> echoes{".snmf.json", "config.json", "summary.json", "report.html",
                                       "store.sqlite"};
    const std::set<std::string> timed{"convergence.csv", "race.csv", "race.svg"};
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator("r")) {
      const std::string name = entry.path().filename();
      if (entry.is_regular_file() && !echoes.contains(name) && !timed.contains(name))
        products[entry.path()] = read_file(entry.path());
    }
    if (const auto solvers = products.find("r/solvers.csv"); solvers != products.end())
      solvers->second = std::regex_replace(solvers->second, std::regex(R"(,\d+\.\d{6},)"), ",");
  }

  fs::path earlier_folder_;
};

}  // namespace snmf::test
