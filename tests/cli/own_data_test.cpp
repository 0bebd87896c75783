// inspect, rank, transform, labels, missing entries and large inputs, through the command.
#include <fmt/format.h>

#include "host/io/csv.hpp"
#include "tests/reference/reference.hpp"
#include "tests/support/command.hpp"

namespace snmf::test {
namespace {

using OwnData = WithCommand;
using RealGenes = WithCommand;
using testing::HasSubstr;

Matrix noisy_planted(Index rank) {
  Matrix w = random_matrix(40, rank, 1, -1);
  Matrix h = random_matrix(rank, 60, 2, -1);
  for (Matrix* factor : {&w, &h})
    std::replace_if(
        factor->data(), factor->column(factor->columns()), [](double x) { return x < 0; }, 0);
  Matrix x = reference::product(w, h);
  std::ranges::transform(x.values(), random_matrix(40, 60, 3).values(), x.data(),
                         [](double value, double noise) { return value * (0.85 + 0.3 * noise); });
  return x;
}

TEST_F(OwnData, InspectSaysWhatWasRead) {
  write("t.csv", "gene;a;b\nx;1,5;-2\ny;0;NA\n");
  const Json facts = Json::parse(shell("snmf inspect t.csv --json").out);
  const Json expected{{"rows", 2}, {"columns", 2}, {"sum", -0.5}, {"nonzeros", 2}, {"missing", 1}};
  for (const auto& [key, value] : expected.items()) EXPECT_EQ(facts[key], value) << key;
  EXPECT_THAT(shell("snmf inspect t.csv").out, HasSubstr("decimal commas; row labels \"x\" to \"y\""));
}

TEST_F(OwnData, AMissingEntryIsCountedAndFilledAndLabelsStayText) {
  write("t.csv", ",=a,b\n@x,1,2\ny,3,NA\n");
  for (const std::string flags : {"", "--loss kl", "--transpose"}) {
    ASSERT_TRUE(
        ends(0, "snmf factorize t.csv --rank 1 --save-filled --overwrite --out r " + flags, "missing: 1"));
    EXPECT_EQ(json("r/summary.json")["missing"], 1);
    EXPECT_TRUE(all_near(array("r/filled.npy"), matrix({{1, 2}, {3, 6}}), 1e-4));
    EXPECT_THAT(text("r/filled.csv"), testing::StartsWith("label,\"'=a\",\"b\"\n\"'@x\",1,2\n"));
  }
  EXPECT_THAT(text("r/W.csv"), testing::StartsWith("label,component 0\n\"'=a\","));
  EXPECT_THAT(text("r/H.csv"), testing::StartsWith("label,\"'@x\",\"y\"\ncomponent 0,"));
  EXPECT_TRUE(ends(2, "snmf pca t.csv --rank 1 --out p", "row 2, column 2 is missing"));
}

TEST_F(OwnData, NewSamplesAreMatchedByLabel) {
  write("fit.csv", "id,a,b,c\ns,1,0,1\nt,0,2,2\nu,3,1,4\n");
  write("new.csv", "id,c,extra,a\nv,5,9,2\n");
  ASSERT_TRUE(ends(0, "snmf factorize fit.csv --transpose --rank 2 --restarts 4 --out r"));
  ASSERT_TRUE(ends(0, "snmf transform r new.csv --out t", "1 of the model's are absent"));
  EXPECT_TRUE(all_near(reference::product(array("r/W.npy"), array("t/H.npy")), as_column({2, 3, 5}), 1e-6));
  EXPECT_THAT(text("t/H.csv"), testing::StartsWith("label,\"v\"\n"));
  EXPECT_TRUE(ends(2, "snmf transform r new.csv --overwrite --out r", "is the model"));
  write("other.csv", "id,x,y,a\nv,5,9,2\n");
  EXPECT_TRUE(ends(2, "snmf transform r other.csv --out u", "lacks 2 of the model's 3 features"));
}

TEST_F(OwnData, ImagesAndDocumentsArePreparedAsTheModelsWere) {
  for (int i = 0; i < 5; ++i)
    write(fmt::format("faces/{}.pgm", i),
          fmt::format("P2 4 2 99 {} 7 {} 0 5 {} 1 60", 9 * i, 50 - i * i, i % 2 * 30));
  write("d.jsonl",
        "{\"text\": \"cat dog cat\"}\n{\"text\": \"ship sea\"}\n{\"text\": \"dog cat dog sea\"}\n{\"text\": "
        "\"sea ship ship\"}\n");
  for (const auto& [fit, input] : {std::pair("factorize faces --resize 2x2 --normalize lee_seung", "faces"),
                                   std::pair("topics d.jsonl --weighting tfidf", "d.jsonl")}) {
    ASSERT_TRUE(ends(0, fmt::format("rm -rf r t; snmf {} --rank 2 --precision float64 --tol 0 --max-iter "
                                    "3000 --out r && snmf transform r {} --out t",
                                    fit, input)));
    EXPECT_TRUE(all_near(array("t/H.npy"), array("r/H.npy"), 1e-5)) << fit;
    if (std::string(input) != "faces") continue;
    ASSERT_TRUE(ends(0, "snmf transform r faces/3.pgm --out one"));
    EXPECT_TRUE(all_near(array("one/H.npy").values(), reference::column(array("t/H.npy"), 3), 0));
  }
}

TEST_F(OwnData, TheSurveyRecoversAPlantedRankAndResumes) {
  write("x.npy", npy_bytes(noisy_planted(4)));
  for (const std::string loss : {"frobenius", "kl"}) {
    const std::string command =
        fmt::format("snmf rank x.npy --ranks 2:6 --restarts 4 --loss {0} --out {0}", loss);
    ASSERT_TRUE(ends(0, command));
    EXPECT_EQ(json(loss + "/summary.json")["recommended_rank"], 4) << text(loss + "/ranks.csv");
    const std::string first = text(loss + "/ranks.csv");
    ASSERT_TRUE(ends(0, command, "with 5 of 5 settings done"));
    EXPECT_EQ(text(loss + "/ranks.csv"), first);
  }
  EXPECT_THAT(shell("snmf rank x.npy --ranks 1,2,3 --sparseness-w null,0.3 --restarts 3 --out low").out,
              HasSubstr("no clear answer"));
  EXPECT_TRUE(json("low/summary.json")["recommended_rank"].is_null());
  EXPECT_THAT(text("low/report.html"), HasSubstr("No clear answer"));
}

TEST_F(OwnData, AnInputLargerThanTheLimitGivesTheSameResult) {
  write("x.npy", npy_bytes(random_matrix(1100, 1500, 1)));
  ASSERT_TRUE(ends(0, "snmf factorize x.npy --rank 3 --max-iter 5 --out whole"));
  ASSERT_TRUE(
      ends(0, "snmf factorize x.npy --rank 3 --max-iter 5 --memory-limit 6M --out tiled", "in tiles"));
  EXPECT_EQ(text("tiled/W.npy"), text("whole/W.npy"));
  EXPECT_EQ(json("tiled/summary.json")["data_hash"], json("whole/summary.json")["data_hash"]);
}

TEST_F(RealGenes, RankTwoSeparatesTheLeukaemias) {
  SNMF_NEED_DATA("all_aml");
  ASSERT_TRUE(ends(0, fmt::format("snmf factorize {} --rank 2 --loss kl --restarts 8 --out r",
                                  fs::absolute(data_path("all_aml/ALL_AML_data.txt")).string())));
  const Matrix h = array("r/H.npy");
  std::ifstream labels(data_path("all_aml/labels.txt"));
  int agreeing = 0;
  for (Index j = 0; j < h.columns(); ++j) {
    std::string label;
    labels >> label;
    agreeing += (label == "AML") == (h(0, j) > h(1, j)) ? 1 : 0;
  }
  EXPECT_GE(std::max(agreeing, 38 - agreeing), 36);
}

}  // namespace
}  // namespace snmf::test
