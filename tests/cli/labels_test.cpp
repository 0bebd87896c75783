// Rows are matched by their labels, and new files are read as a model's own was.
#include "tests/support/command.hpp"

namespace snmf::test {
namespace {

using testing::HasSubstr;

class Labelled : public WithCommand {
 protected:
  /// The error of encoding `samples` against a fit of rank 1 to `data`.
  double error_of(const std::string& data, const std::string& samples, const std::string& flags = "") {
    write("data.csv", data);
    write("new.csv", samples);
    EXPECT_TRUE(ends(0, "rm -rf fit codes; snmf factorize data.csv --rank 1 --out fit " + flags +
                            " && snmf transform fit new.csv --out codes"));
    return json("codes/summary.json")["relative_error"];
  }
};

TEST_F(Labelled, ARowCountIsNoLabel) {
  EXPECT_LT(
      error_of(",gene,a,b\n0,TP53,9,18\n1,MYC,2,4\n2,EGFR,1,2\n", ",gene,c\n0,EGFR,1\n1,MYC,2\n2,TP53,9\n"),
      1e-6);
  EXPECT_THAT(text("fit/W.csv"), HasSubstr("label,component 0\n\"TP53\","));
}

TEST_F(Labelled, NumbersThatNamedTheModelsRowsStillDo) {
  EXPECT_LT(error_of(",a,b\n0,9,18\n1,2,4\n2,1,2\n", ",c\n2,1\n0,9\n1,2\n"), 1e-6);
  EXPECT_LT(error_of("id,a,b\n1,9,18\n2,2,4\n3,1,2\n", "id,c\n3,1\n1,9\n2,2\n"), 1e-6);
  // The new file lacks the second column of labels, and loses no sample to it.
  EXPECT_LT(error_of("g,entrez,a,b\nx,71,9,18\ny,60,2,4\n", "g,c,d\ny,2,4\nx,9,18\n", "--label-columns 2"),
            1e-6);
  EXPECT_EQ(json("codes/summary.json")["columns"], 2);
}

TEST_F(Labelled, OurOwnTablesAreAStart) {
  write("x.gct", "#1.2\n2\t2\nName\tDescription\t7\t8\n71\tna\t9\t18\n6\tna\t2\t4\n");
  ASSERT_TRUE(
      ends(0,
           "snmf factorize x.gct --rank 1 --out fit && "
           "snmf factorize x.gct --rank 1 --init-w fit/W.csv --init-h fit/H.csv --max-iter 0 --out again"));
  EXPECT_LT(json("again/summary.json")["relative_error"].get<double>(), 1e-6);
}

TEST_F(Labelled, SeveralColumnsNameARowTogetherInWhateverOrder) {
  const std::string data = "type,context,a,b\nC>A,ACA,9,18\nC>A,ACC,2,4\nC>G,ACA,1,2\n";
  EXPECT_LT(error_of(data, "context,type,c\nACC,C>A,2\nACA,C>A,9\nACA,C>G,1\n"), 1e-6);
  EXPECT_THAT(text("fit/W.csv"), HasSubstr("label,label 2,component 0\n\"C>A\",\"ACA\","));
  write("new.csv", "type,c\nC>G,1\nC>A,2\nC>A,9\n");
  EXPECT_TRUE(ends(2, "snmf transform fit new.csv --out other", "labels that repeat cannot be matched"));
  write("new.csv", "type,c\nC>A,9\nC>A,2\nC>G,1\n");
  EXPECT_TRUE(ends(0, "snmf transform fit new.csv --out other", "labels that repeat cannot be matched"));
}

TEST_F(Labelled, NewFilesAreReadAsTheModelsWas) {
  const std::string grouped = "gene\ta\tb\nx\t1.200\t2.400\ny\t300\t600\nz\t20\t40\n";
  EXPECT_LT(error_of(grouped, grouped, "--decimal comma"), 1e-6);
  EXPECT_LT(error_of("gene;a;b\nx;1.200;2.400\ny;0,5;1\nz;20;40\n", "gene;c\nx;2.400\ny;1\nz;40\n"), 1e-6);
  EXPECT_LT(error_of("7 7\ng,size,a,b\nx,70,9,18\ny,80,2,4\nother,1,1,1\n", "7 7\ng,c,size\ny,2,80\nx,9,70\n",
                     "--skip-lines 1 --drop-columns 2 --drop-rows other"),
            1e-6);
  EXPECT_EQ(json("fit/summary.json")["reading"]["left_out"],
            Json::array({"line 1: above the table", "line 5 \"other\"", "column 2 \"size\""}));
  EXPECT_THAT(text("fit/report.html"), HasSubstr("column 2 &#34;size&#34;"));
  EXPECT_EQ(json("codes/summary.json")["columns"], 1);
}

TEST_F(Labelled, TenXFoldersAreMatchedByTheirGenes) {
  const std::string banner = "%%MatrixMarket matrix coordinate integer general\n";
  write("a/matrix.mtx", banner + "3 2 4\n1 1 1\n3 1 2\n1 2 3\n3 2 6\n");
  write("a/features.tsv", "E1\tTP53\nE2\tTP53\nE3\tE3\n");
  write("a/barcodes.tsv", "AA-1\nCC-1\n");
  write("b/matrix.mtx", banner + "2 1 2\n1 1 6\n2 1 3\n");
  write("b/genes.tsv", "E3\tE3\nE1\tTP53\n");
  write("b/barcodes.tsv", "GG-1\n");
  ASSERT_TRUE(ends(0, "snmf factorize a --rank 1 --out fit && snmf transform fit b --out new"));
  EXPECT_NEAR(array("new/H.npy")(0, 0), array("fit/H.npy")(0, 1), 1e-5);
}

TEST_F(Labelled, NegativeEntriesAreCountedAndMayBeZeroed) {
  write("x.csv", "2,-0.5,4\n1,-0.25,2\n");
  write("x.mtx",
        "%%MatrixMarket matrix coordinate real general\n2 3 6\n1 1 2\n2 1 1\n1 2 -0.5\n2 2 -0.25\n1 3 4\n2 3 "
        "2\n");
  for (const std::string name : {"x.csv", "x.mtx"}) {
    const std::string job = "snmf factorize " + name + " --rank 1 --overwrite --out fit";
    EXPECT_TRUE(
        ends(2, job,
             "2 of 6, down to -0.5, where the largest entry is 4. If they are noise, use --negative keep"));
    ASSERT_TRUE(ends(0, job + " --negative zero"));
    ASSERT_TRUE(ends(0, "snmf transform fit " + name + " --overwrite --out new"));
    EXPECT_TRUE(all_near(array("new/H.npy"), matrix({{std::sqrt(5), 0, std::sqrt(20)}}), 1e-5));
  }
}

TEST_F(Labelled, AStartIsMatchedToTheData) {
  write("x.csv", "g,a,b\nx,9,18\ny,2,4\nz,1,2\n");
  write("w.csv", "g,k\nz,1\nx,9\ny,2\n");
  write("h.csv", "k,b,a\nk,2,1\n");
  const std::string job =
      "snmf factorize x.csv --rank 1 --init-w w.csv --init-h h.csv --max-iter 0 --out fit";
  ASSERT_TRUE(ends(0, job));
  EXPECT_LT(json("fit/summary.json")["relative_error"].get<double>(), 1e-6);
  write("w.csv", "g,k\nz,1\nx,9\nv,2\n");
  EXPECT_TRUE(ends(2, job, "lacks 1 of the data's 3 features, such as \"y\""));
}

TEST_F(Labelled, LabelsThatMatchNothingAreRefusedAndWithoutThemTheOrderCounts) {
  write("x.csv", "type,context,a,b\nC>A,ACA,9,18\nC>G,ACC,2,4\n");
  const std::string job = "snmf factorize x.csv --rank 1 --overwrite --out fit ";
  write("w.csv", "Type,k\nA[C>A]A,9\nA[C>G]C,2\n");
  const std::string both = R"(its labels are like "A[C>A]A", and the data's like "C>A ACA")";
  EXPECT_TRUE(ends(2, job + "--init-w w.csv --fixed-w 1", both));
  write("weights.csv", "sample,weight\nA,1\nB,2\n");
  EXPECT_TRUE(ends(2, job + "--weights weights.csv", "give the weights file without labels"));
  write("weights.csv", "1\n2\n");
  write("bare.csv", "9\n2\n");
  ASSERT_TRUE(ends(0, job + "--init-w bare.csv --fixed-w 1 --weights weights.csv"));
  EXPECT_LT(json("fit/summary.json")["relative_error"].get<double>(), 1e-6);
  EXPECT_TRUE(ends(2, "snmf transform fit w.csv --out codes", "lacks 2 of the model's 2 features"));
}

TEST_F(Labelled, AListOfEntriesIsNoMatrix) {
  const std::string job = "snmf factorize x.csv --rank 1 --overwrite --out fit";
  for (const char* text :
       {"user,item,rating\nann,tea,4\nann,jam,2\nbob,tea,5\n", "ann,tea,4\nann,jam,2\nbob,tea,5\n"}) {
    write("x.csv", text);
    EXPECT_TRUE(ends(2, job, "looks like a list of entries")) << text;
    EXPECT_TRUE(ends(0, "snmf inspect x.csv", "looks like a list of entries"));
    EXPECT_TRUE(ends(0, job + " --keep-columns 1:"));
  }
  write("x.csv", "userId,movieId,rating,timestamp\n7,31,4,964982703\n7,12,2,964981247\n9,31,5,964982224\n");
  EXPECT_TRUE(ends(2, job, "may be labels or data"));
  EXPECT_TRUE(ends(2, job + " --label-columns 2", "looks like a list of entries"));
}

TEST_F(Labelled, NoCellIsAFormulaHoweverTheFileIsSplit) {
  const std::string data = "gene,\"a;=1+1;b\",c\n\"x\t@y\",9,18\n\"z;'-1\",2,4\n";
  EXPECT_LT(error_of(data, "gene,c\n\"z;'-1\",2\n\"x\t@y\",9\n"), 1e-6);
  EXPECT_THAT(text("fit/H.csv"), HasSubstr("\"a;'=1+1;b\""));
  EXPECT_THAT(text("fit/W.csv"), HasSubstr("\"x\t'@y\""));
}

TEST_F(Labelled, AModelKeepsItsOrderAndItsColoursForNewImages) {
  write("set/1.ppm", "P3 2 1 255 1 2 3 4 5 59");
  write("set/2.ppm", "P3 2 1 255 2 4 6 8 10 118");
  ASSERT_TRUE(ends(0,
                   "snmf factorize set --rank 1 --color rgb --image-order row --out fit && "
                   "snmf transform fit set/2.ppm --out codes"));
  EXPECT_NEAR(array("fit/W.npy")(1, 0) / array("fit/W.npy")(0, 0), 2, 1e-5);
  EXPECT_LT(json("codes/summary.json")["relative_error"].get<double>(), 1e-6);

  // The same images, as NumPy flattens them, draw the same picture.
  write("x.npy", npy_bytes(matrix({{1, 2, 3, 4, 5, 59}, {2, 4, 6, 8, 10, 118}})));
  ASSERT_TRUE(ends(0,
                   "snmf factorize x.npy --transpose --rank 1 --image-shape 1x2 --color rgb --image-order "
                   "row --out flat && "
                   "snmf factorize set --rank 1 --color rgb --out planes"));
  EXPECT_EQ(text("flat/basis.png"), text("planes/basis.png"));
}

TEST_F(Labelled, DocumentsMayHavePythonsNaN) {
  write("a.jsonl",
        "{\"text\":\"apple \\\"NaN pear\"}\n{\"text\":\"pear fig\",\"score\":NaN,\"low\":-Infinity}\n");
  ASSERT_TRUE(ends(0, "snmf topics a.jsonl --rank 1 --min-documents 1 --max-document-share 1 --out fit"));
  EXPECT_EQ(json("fit/summary.json")["columns"], 2);
  EXPECT_THAT(text("fit/vocabulary.csv"), HasSubstr("\"nan\""));
}

}  // namespace
}  // namespace snmf::test
