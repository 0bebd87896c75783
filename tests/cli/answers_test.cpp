// Each vector has one answer, whichever output a user reads.
#include <fmt/format.h>

#include <numbers>
#include <numeric>
#include <set>

#include "host/io/csv.hpp"
#include "tests/support/command.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Answers : public WithCommand {
 protected:
  /// Fits into the folder "fit", and keeps what the command printed.
  void fit(const std::string& arguments) {
    const Outcome outcome = shell("snmf factorize " + arguments + " --threads 1 --overwrite --out fit");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    console = outcome.out;
    summary = json("fit/summary.json");
    components = rows_in("components.csv");
  }

  [[nodiscard]] std::vector<CsvRow> rows_in(const std::string& file) const {
    std::vector<CsvRow> rows;
    read_csv(folder / "fit" / file, [&](const CsvRow& row) { return rows.push_back(row), true; });
    return rows;
  }

  [[nodiscard]] bool moves(Index k) const {
    return components[k].at("w") == "moves" || components[k].at("h") == "moves";
  }

  /// From a vector of the solution to the nearest of the witness's.
  [[nodiscard]] double degrees_to_witness(const std::string& side, Index k) const {
    const auto vectors_in = [&](const std::string& prefix) {
      return side == "w" ? array(prefix + "W.npy") : array(prefix + "H.npy").transposed();
    };
    const auto dot = [](const Vector& a, const Vector& b) {
      return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    };
    const Vector ours = reference::column(vectors_in("fit/"), k);
    const Matrix others = vectors_in("fit/witness_");
    double cosine = 0;
    for (Index j = 0; j < others.columns(); ++j) {
      const Vector other = reference::column(others, j);
      cosine = std::fmax(cosine, dot(ours, other) / std::sqrt(dot(ours, ours) * dot(other, other)));
    }
    return std::acos(std::min(1.0, cosine)) * 180 / std::numbers::pi;
  }

  void expect_answer_follows_angle(const std::string& side, Index k) const {
    const double threshold = summary["threshold_degrees"];
    const std::string& answer = components[k].at(side);
    const double degrees = number_in(components[k], side + "_degrees");
    if (summary["sparseness_fits_data"] == false) {
      EXPECT_EQ(components[k].at(side + "_degrees"), "");
      EXPECT_NE(answer, "identified");
    } else {
      EXPECT_EQ(answer == "moves", degrees > threshold);
    }
    // An arc cosine near 1 has half the digits.
    if (summary.contains("witness") && answer != "moves") {
      EXPECT_LE(degrees_to_witness(side, k), threshold + 1e-5);
    }
    if (side == "w" && number_in(components[k], "bootstrap_share") < 0.95) {
      EXPECT_EQ(answer, "moves");
    }
  }

  void expect_shared_means_not_moving() const {
    const std::vector<CsvRow> shared = rows_in("shared.csv");
    std::array<std::vector<Index>, 2> by_moving;
    for (Index k = 0; k < std::ssize(components); ++k) {
      by_moving.at(moves(k) ? 1 : 0).push_back(k);
      EXPECT_EQ(shared[k].at("shared"), moves(k) ? "no" : "yes");
      if (!moves(k)) {
        EXPECT_EQ(number_in(shared[k], "rivals_with_it"), summary["restart_counts"]["rival"]);
      }
    }
    EXPECT_EQ(summary["shared_components"], Json(by_moving[0]));
    EXPECT_EQ(summary["unshared_components"], Json(by_moving[1]));
  }

  /// The console and the report have the rows of components.csv, those found most often first.
  void expect_one_table() const {
    const std::string report = text("fit/report.html");
    std::vector<CsvRow> rows = components;
    std::ranges::stable_sort(rows, std::greater{}, [](const CsvRow& row) {
      return std::pair(number_in(row, "found_again"), number_in(row, "share"));
    });
    std::string on_console = ".*";
    std::string in_report = ".*";
    for (const CsvRow& row : rows) {
      const std::string found = fmt::format("{:.0f}%", 100 * number_in(row, "found_again"));
      on_console += fmt::format("\n{} +{} +[^ ]+ +{}[^a-z]+{}[^\n]*", row.at("component"), found, row.at("w"),
                                row.at("h"));
      in_report += fmt::format(
          "<tr><td>{}</td><td>{}</td><td>[^<]+</td><td>{}[^<]*</td><td>{}[^<]*</td>(<td>[^<]+</td>)?",
          row.at("component"), found, row.at("w"), row.at("h"));
    }
    EXPECT_THAT(console, testing::MatchesRegex(on_console + ".*"));
    EXPECT_THAT(report.substr(report.find("Which parts to trust"), 2000),
                testing::MatchesRegex(in_report + ".*"));
  }

  void expect_no_contradiction() const {
    bool has_mover = false;
    for (Index k = 0; k < std::ssize(components); ++k) {
      for (const char* side : {"w", "h"}) expect_answer_follows_angle(side, k);
      has_mover = has_mover || moves(k);
    }
    expect_one_table();
    EXPECT_EQ(text("fit/report.html").find("Do not interpret") != std::string::npos, has_mover);
    if (summary.contains("witness")) return expect_shared_means_not_moving();
    EXPECT_EQ(summary["reason"].get<std::string>().find("vectors move") != std::string::npos, has_mover);
  }

  std::string console;
  Json summary;
  std::vector<CsvRow> components;
};

TEST_F(Answers, NoOutputContradictsAnother) {
  const std::array models{
      "", "--sparseness-w 0.35", "--sparseness-h 0.4", "--sparseness-h 0.8", "--l1-h 0.01", "--loss kl"};
  const std::array extras{"", "", "--bootstrap 10", "--bands", "--rival-cosine 0.99"};
  std::mt19937 random(1);
  std::set<std::string> answers;
  for (unsigned seed = 0; seed < 24; ++seed) {
    const Index rank = 2 + seed % 2;
    const double noise = std::array{0.0, 0.003, 0.03, 0.1}.at(random() % 4);
    const Matrix x = with_noise(planted(12, 30, rank + random() % 2, seed), noise, seed);
    write("x.npy", npy_bytes(random() % 4 == 0 ? with_missing(x, 0.05, seed) : x));
    const std::string model = models.at(seed / 2 % models.size());
    // A penalised fit has no bands.
    const std::string extra = model.starts_with("--l1") ? "" : extras.at(random() % extras.size());
    const std::string arguments = fmt::format("x.npy --rank {} --restarts 6 {} {}", rank, model, extra);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, arguments));
    ASSERT_NO_FATAL_FAILURE(fit(arguments));
    expect_no_contradiction();
    for (const CsvRow& row : components) answers.insert({row.at("w"), row.at("h")});
  }
  EXPECT_THAT(answers, testing::ElementsAre("identified", "moves", "open"));
}

TEST_F(Answers, WhatWasNotMeasuredIsEmpty) {
  write("x.npy", npy_bytes(with_noise(blocks({1, 2}, {6, 10}), 0.01, 1)));
  ASSERT_NO_FATAL_FAILURE(fit("x.npy --rank 2 --restarts 4 --l1-h 0.01 --bootstrap 5"));
  ASSERT_EQ(components.size(), 2);
  for (const CsvRow& row : components) EXPECT_EQ(row.at("w_degrees") + row.at("h_degrees"), "");
  EXPECT_THAT(console, HasSubstr("was not measured"));

  ASSERT_NO_FATAL_FAILURE(fit("x.npy --rank 2 --sparseness-w 0.2"));
  EXPECT_TRUE(summary.at("sparseness_cost").is_null());
  EXPECT_TRUE(summary.at("sparseness_fits_data").is_null());
}

TEST_F(Answers, OnImagesASparsenessIsAChoice) {
  write("x.npy", npy_bytes(with_noise(planted(36, 40, 3, 1), 0.01, 1)));
  ASSERT_NO_FATAL_FAILURE(fit("x.npy --rank 3 --restarts 4 --sparseness-w 0.8 --image-shape 6x6"));
  const std::string report = text("fit/report.html");
  EXPECT_LT(report.find("The data does not have this sparseness"), report.find("<h2>"));
  EXPECT_THAT(report, HasSubstr("that is no fault"));
  EXPECT_THAT(console, HasSubstr("the best parts of that sparseness"));

  ASSERT_NO_FATAL_FAILURE(fit("x.npy --rank 3 --sparseness-w 0.3 --image-shape 6x6"));
  EXPECT_THAT(text("fit/report.html"), HasSubstr("the best parts of the imposed sparseness"));
}

using RealSpectra = Answers;

TEST_F(RealSpectra, AGuessedSparsenessIsRejectedAndTheSourcesOwnIsNot) {
  SNMF_NEED_DATA("spectra/als2004dataset.MAT");
  const std::string input =
      fmt::format("'{}' --variable MATRIX --transpose --negative zero --rank 4 --restarts 16 ",
                  fs::absolute(data_path("spectra/als2004dataset.MAT")).string());
  // The pure spectra have sparsenesses from 0.15 to 0.27, and their concentrations from 0.40 to 0.43.
  ASSERT_NO_FATAL_FAILURE(fit(input + "--sparseness-w 0.4"));
  expect_no_contradiction();
  EXPECT_EQ(summary["sparseness_fits_data"], false);
  EXPECT_LT(console.find("the data does not have this sparseness"), console.find("verdict:"));
  EXPECT_THAT(console, Not(HasSubstr("within the noise")));

  ASSERT_NO_FATAL_FAILURE(fit(input + "--sparseness-h 0.4"));
  expect_no_contradiction();
  EXPECT_EQ(summary["sparseness_fits_data"], true);
}

}  // namespace
}  // namespace snmf::test
