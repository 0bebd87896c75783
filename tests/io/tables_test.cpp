#include "tests/io/tables.hpp"

namespace snmf::test {
namespace {

using namespace std::string_literals;

TEST_F(Tables, WithoutLabelsAsProgramsSaveThem) {
  for (const char* text :
       {"7.5,2,1200\n4,0.25,6\n9,8,3", "7.5,2,1200\r\n4,0.25,6\r\n9,8,3\r\n\r\n",
        "7.5,2,1200\r4,0.25,6\r9,8,3\r", "\ufeff7.5\t2\t1200\n4\t.25\t6\n9\t8\t3\n",
        "  7.5  2 1.2e3\n\n 4\t0.25  6 \n +9. 8 3D0\n", "7,5;2;1200\n4;0,25;6\n9;8;3\n",
        "7,5;2;1.200\n4;0,25;6\n9;8;3\n", "7,5 2 1200\n4 0,25 6\n9 8 3\n",
        "\"7.5\",\"2\",\"1,200\"\n4,0.25,6\n9,8,3\n", "\"7,5\",2,1 200\n4,\"0,25\",6\n9,8,3\n",
        "7.5, 2, 1200,\n4, 0.25, 6,\n9, 8, 3,\n",
        "Results,,\n,,\n7.5,2,1200\n,,\n4,0.25,6\n9,8,3\nSource: our lab,,\n",
        "# 1 2 3\n7.5 2 1200\n# 5 5 5\n4 0.25 6\n9 8 3\n", "sep=;\n7.5;2;1200\n4;0.25;6\n9;8;3\n",
        ",7.5,2,1200\n,4,0.25,6\n,9,8,3\n", "Run 5\n7.5|2|1200\n4|0.25|6\n9|8|3\n"}) {
    EXPECT_TRUE(all_near(read(text), clean, 0)) << text;
    EXPECT_EQ(open(text).labels.rows, Names{}) << text;
    EXPECT_EQ(open(text).labels.columns, Names{}) << text;
  }
  EXPECT_TRUE(
      all_near(Matrix(open_input(gzipped("7.5,2,1200\n4,0.25,6\n9,8,3", 1)).load().view()), clean, 0));
}

TEST_F(Tables, WithLabelsAsProgramsSaveThem) {
  const std::string plain = ",a,b,c\nx,7.5,2,1200\ny,4,0.25,6\nz,9,8,3\n";
  std::string little = "\xff\xfe";
  std::string big = "\xfe\xff";
  for (const char c : plain) little += {c, '\0'}, big += {'\0', c};
  for (const std::string& text :
       {plain, little, big, "gene" + plain, "My data\n\n" + plain, "Exported,2024,,\n" + plain,
        "Levels, by gene, in 2024\n" + plain + "Source: a, b\n",
        "\"a\" \"b\" \"c\"\n\"x\" 7.5 2 1200\n\"y\" 4 0.25 6\n\"z\" 9 8 3\n"s,
        "\"\";\"a\";\"b\";\"c\"\n\"x\";7,5;2;1200\n\"y\";4;0,25;6\n\"z\";9;8;3\n"s,
        "name,a,b,c\n,mg,mg,kg\nx,7.5,2,1200\ny,4,0.25,6\nz,9,8,3\nSource,,,\n"s,
        ",a,b,c\n,1,1,2\nx,7.5,2,1200\ny,4,0.25,6\nz,9,8,3\n"s,
        "group,p,p,q\ngene,a,b,c\nx,7.5,2,1200\ny,4,0.25,6\nz,9,8,3\n"s,
        "name,a,b,c\n,mg,,\nx,7.5,2,1200\n,,,\ny,4,0.25,6\nz,9,8,3\n,,,\nn,,,\n"s,
        ",gene,a,b,c\n0,x,7.5,2,1200\n1,y,4,0.25,6\n2,z,9,8,3\n"s,
        "a,b,c,kind\n7.5,2,1200,x\n4,0.25,6,y\n9,8,3,z\n"s}) {
    EXPECT_TRUE(all_near(read(text), clean, 0)) << text;
    EXPECT_EQ(open(text).labels.rows, (Names{"x", "y", "z"})) << text;
    EXPECT_EQ(open(text).labels.columns, (Names{"a", "b", "c"})) << text;
  }
  EXPECT_EQ(open(",a\n\"x, \"\"1\"\"\n2\",5\n# of y,3\n").labels.rows, (Names{"x, \"1\"\n2", "# of y"}));
}

TEST_F(Tables, EveryColumnOfLabelsIsKept) {
  const Input input = open("type,context,a,b,note\nC>A,ACA,5,1,low\nC>A,ACC,2,8,high\n");
  EXPECT_EQ(input.labels.rows, (Names{label_of({"C>A", "ACA", "low"}), label_of({"C>A", "ACC", "high"})}));
  EXPECT_EQ(open(",p,p,q\n,a,b,a\ngene,,,\nx,5,1,3\ny,2,8,4\n").labels.columns, (Names{"p a", "p b", "q a"}));
  for (const char* head : {"kind,p,q,q\nrep,1,1,2\ngene,,,\n", "kind,p,q,\nrep,a,b,c\ngene,,,\n"})
    EXPECT_TRUE(all_near(read(head + "x,7.5,2,1200\ny,4,0.25,6\nz,9,8,3\n"s), clean, 0)) << head;
}

TEST_F(Tables, FilesThatDeclareTheirLayoutAreFollowed) {
  const auto rows = [](const std::string& more) {
    return "71" + more + "\t7.5\t2\t1200\n6" + more + "\t4\t0.25\t6\n9" + more + "\t9\t8\t3\n";
  };
  const std::string geo =
      "!Series_title\t\"A, b\"\n\n!Sample_count\t1\t1\t1\n!series_matrix_table_begin\nID_REF\t1\t2\t3\n" +
      rows("");
  for (const std::string& text :
       {"#1.2\t\t\n3\t3\t\nName\tDescription\t1\t2\t3\n" + rows("\tna"),
        "#1.3\n3\t3\t1\t2\nid\tentrez\t1\t2\t3\ndose\tna\t1\t1\t5\ncell\tna\tA\tB\tC\n" + rows("\t5"),
        geo + "!series_matrix_table_end\n",
        "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\t1\t2\t3\n" +
            rows("\t1\t10\t90\t+\t81")}) {
    EXPECT_TRUE(all_near(read(text), clean, 0)) << text;
    EXPECT_EQ(parts_of(open(text).labels.rows.at(0))[0], "71");
    EXPECT_EQ(open(text).labels.columns, (Names{"1", "2", "3"}));
  }
  EXPECT_TRUE(
      refuses("Geneid,Chr,Start,End,Strand,Length,a,b\nx,c;c,1;5,2;9,+;+,7,5,1\ny,c;c,1;5,2;9,+;+,7,2,8\n"
              "z,c;c,1;5,2;9,+;+,7,7,0\nTotal,,,,,21,14,9\n",
              "line 5 \"Total\" is the sum"));
  EXPECT_TRUE(refuses(geo, "truncated"));
  EXPECT_TRUE(refuses("#1.2\n4\t3\nName\tDescription\ta\tb\tc\n" + rows("\tna"), "declares 4 x 3"));
  options.keeps_totals = false;
  EXPECT_TRUE(all_near(
      read("#1.2\n4\t3\nName\tDescription\ta\tb\tc\n" + rows("\tna") + "Total\tna\t20.5\t10.25\t1209\n"),
      clean, 0));
}

TEST_F(Tables, UsersNameWhatToKeepOrLeaveOutAndAllOfItIsRecorded) {
  const std::string text =
      "5,5\n\"open\ngene,length,a,b,c\nx,700,7.5,2,1200\ny,90,4,0.25,6\nbad,1,?!,1,1\nz,80,9,8,3\n";
  options.skip_lines = 2;
  choices = {.rows = {.drop = "bad"}, .columns = {.drop = "length"}};
  EXPECT_TRUE(all_near(read(text), clean, 0));
  EXPECT_EQ(open(text).reading.left_out,
            (Names{"line 1 to line 2: above the table", "line 6 \"bad\"", "column 2 \"length\""}));
  choices = {.rows = {.keep = "4:5,z"}, .columns = {.keep = "a, 4:"}};
  EXPECT_TRUE(all_near(read(text), clean, 0));
  options = {};
  choices = {.columns = {.drop = "lenght"}};
  EXPECT_TRUE(refuses("g,length,a\nx,5,1\ny,2,8\n", "has no \"lenght\""));
  choices = {.rows = {.drop = "4:"}};
  EXPECT_TRUE(refuses("g,a\nx,5\ny,2\n", "has no 4:, which --drop-rows lists"));
  choices = {.columns = {.drop = "2"}};
  EXPECT_TRUE(refuses(",0,1,2\nx,5,1,3\ny,2,8,4\n", "write 4:4 for the name or 2:2 for the number"));
}

TEST_F(Tables, ARowOfMissingEntriesKeepsItsPlace) {
  for (const auto& [text, row] :
       {std::pair("a,b\n5,1\n,\n7,0\n", 1), std::pair("a,b\n,\n5,1\n7,0\n,\n\n", 0),
        std::pair(",a,b\nx,,\ny,5,1\nz,7,0\n", 0), std::pair("x,,\ny,5,1\nz,7,0\n", 0),
        std::pair(",a,b\n0,5,1\n1,7,0\n2,,\n", 2), std::pair("g,a,b\nx,5,1\n,,\ny,7,0\nz,,\n", 2)}) {
    const Matrix x = read(text);
    ASSERT_EQ(x.shape(), (Shape{3, 2})) << text;
    EXPECT_TRUE(std::isnan(x(row, 0)) && std::isnan(x(row, 1))) << text;
  }
}

TEST_F(Tables, EmptyFieldsAndNaAreMissing) {
  const Matrix x = read(",5,3\n4,NA,\nnan,#N/A,1\n8,2,7\n");
  EXPECT_EQ(x.shape(), (Shape{4, 3}));
  EXPECT_EQ(std::ranges::count_if(x.values(), [](double value) { return std::isnan(value); }), 5);
  EXPECT_EQ(open("g,a,b\nx,5,2\ny,,\nz,7,4\n").labels.rows, (Names{"x", "y", "z"}));
  EXPECT_EQ(read(",,5,,3,\n4,,,,,2\n2,,4,,,\n5,,,1,,\n").shape(), (Shape{4, 6}));
  EXPECT_EQ(read("1,2\n3,\n").shape(), (Shape{2, 2}));
  EXPECT_EQ(read("1 2\n3 NA\n").shape(), (Shape{2, 2}));
}

TEST_F(Tables, SlipsAreNamedByLineAndField) {
  EXPECT_TRUE(refuses("5,2,3\n4,1,6\n7,oops,9\n", "line 3: \"oops\" in field 2 is no number"));
  EXPECT_TRUE(refuses("5,2\n4,x\n", "line 2: \"x\" in field 2"));
  EXPECT_TRUE(refuses("a,b\n12%,2\n15%,1\n", "\"12%\""));
  EXPECT_TRUE(refuses("5,2,3\n4,1\n7,8,9\n", "line 2: it has 2 fields, but the table has 3"));
  EXPECT_TRUE(refuses("5,2\n4,1,6\n7,8,9\n", "line 1: it has 2 fields"));
  EXPECT_TRUE(refuses("5,2\n4,1,6\n7,8\n", "line 2: it has 3 fields"));
  EXPECT_TRUE(refuses("g,a,b\nx,ND,ND\ny,3,9\n", "line 2: \"ND\""));
  EXPECT_TRUE(refuses("g,a,b\nx,low,low\ny,3,9\n", "line 2: \"low\""));
  EXPECT_TRUE(refuses("g,a,b\nx,5,0.4\ny,3,low\nz,1,low\nw,4,low\n", "line 3: \"low\""));
  EXPECT_TRUE(refuses("g,a,b\nx,5,ND\ny,3,ND\n", "--drop-columns b"));
  EXPECT_TRUE(refuses("g,a,b\nx,5,2 mg\ny,3,7 mg\n", "\"2 mg\""));
  EXPECT_TRUE(refuses("g,a,b\nx,1%,3%\ny,0,0\nz,1,0\n", "line 2: \"1%\""));
  EXPECT_TRUE(refuses(" a b\nx  2\ny 3 9\nz 1 1\n", "line 2: it has 2 fields"));
  EXPECT_TRUE(refuses(" a b\nNew York 5 2\nParis 3 9\nRome 7 4\n", "needs quotes"));
  EXPECT_TRUE(refuses("5;2,5\n4.5;1\n", "does not suit the decimal comma"));
  EXPECT_TRUE(refuses("5,2\n\"4,1\n", "never closed"));
  EXPECT_TRUE(refuses("a,b\n", "no table of numbers"));
  EXPECT_TRUE(refuses("1\0002"s, "binary"));
}

TEST_F(Tables, ABombIsRefused) {
  for (const char filler : {'\n', '0'}) {
    const fs::path bomb = gzipped(std::string(1 << 20, filler), 70);
    EXPECT_TRUE(is_refused([&] { open_input(bomb); }, "the limit of"));
  }
}

}  // namespace
}  // namespace snmf::test
