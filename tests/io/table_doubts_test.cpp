// Numbers that may be labels or totals are asked about, and others are not.
#include <fmt/ranges.h>

#include <random>

#include "tests/io/tables.hpp"

namespace snmf::test {
namespace {

using TableDoubts = Tables;

TEST_F(TableDoubts, WhatTheFileItselfMarksAsLabelsNeedsNoQuestion) {
  for (const char* text : {",0,1,2\n0,7.5,2,1200\n1,4,0.25,6\n2,9,8,3\n",
                           ",a,b,c\n7157,7.5,2,1200\n67200,4,0.25,6\n19560,9,8,3\n",
                           "ID,a,b,c\n1,7.5,2,1200\n2,4,0.25,6\n3,9,8,3\n",
                           "land,2001,2002,2005\nx,7.5,2,1200\ny,4,0.25,6\nz,9,8,3\n",
                           "\"a\" \"b\" \"c\"\n\"1\" 7.5 2 1200\n\"2\" 4 0.25 6\n\"3\" 9 8 3\n",
                           "gene,0,6,1\nx,7.5,2,1200\ny,4,0.25,6\nz,9,8,3\n",
                           "02139,7.5,2,1200\n94305,4,0.25,6\n10027,9,8,3\n"}) {
    EXPECT_TRUE(all_near(read(text), clean, 0)) << text;
  }
  const Input counted = open("1,5,2\n2,3,9\n3,7,4\n4,1,1\n5,8,0\n6,2,7\n");
  EXPECT_EQ(counted.shape, (Shape{6, 2}));
  EXPECT_EQ(counted.labels.rows, Names{});
  EXPECT_EQ(counted.reading.left_out, Names{"column 1: a count of the rows"});
}

TEST_F(TableDoubts, AnAxisInOrderIsLabels) {
  for (const std::string name :
       {"wavelength", "nm", "time", "Time (s)", "time_min", "Wavenumber [1/cm]", "m/z"}) {
    EXPECT_TRUE(all_near(read(name + ",a,b,c\n0.5,7.5,2,1200\n1.25,4,0.25,6\n7,9,8,3\n"), clean, 0)) << name;
    EXPECT_EQ(open(name + ",3,1,2\n900,7.5,2,1200\n850,4,0.25,6\n800,9,8,3\n").labels.rows,
              (Names{"900", "850", "800"}))
        << name;
  }
  for (const char* names : {"time 1,time 2,time 3", "time_spent,b,c", "time (a),time (b),time (c)"})
    EXPECT_EQ(read(names + std::string("\n1.5,2.5,6.5\n4.25,7.5,1.5\n7.5,3.5,2.5\n")).columns(), 3) << names;
  options.row_labels = false;
  EXPECT_EQ(read("time,a\n1,5\n2,3\n3,7\n").columns(), 2);
}

TEST_F(TableDoubts, NameThePlaceAndTheFlagThatSettlesThem) {
  struct Doubt {
    std::string text;
    std::string question;
    TableOptions answer;
    Choices chosen = {};
  };
  const std::string rows = "7.5,2,1200\n4,0.25,6\n9,8,3\n";
  for (const auto& [text, question, answer, chosen] : std::vector<Doubt>{
           {"2001,2002,2003\n" + rows,
            "line 1: 2001, 2002, 2003 may be a header or data; say which with --header",
            {.header = true}},
           {"5,oops,3\n" + rows, "--header", {.header = true}},
           {"n,a,b,c\n1,7.5,2,1200\n2,4,0.25,6\n3,9,8,3\n",
            "column 1 \"n\" (1, 2, 3) may be labels or data; say which with --row-labels",
            {.row_labels = true}},
           {"ID,a,b,c\n17,7.5,2,1200\n3,4,0.25,6\n8,9,8,3\n", "--row-labels", {.row_labels = true}},
           {"g,when,a,b,c\nx,1990,7.5,2,1200\ny,1990,4,0.25,6\nz,1991,9,8,3\n",
            "--label-columns 2",
            {.label_columns = 2}},
           {"mz,rt,a,b,c\n3.3,10.9,7.5,2,1200\n4.6,5.6,4,0.25,6\n2.9,7.4,9,8,3\n",
            "--label-columns 2 or --label-columns 0",
            {.label_columns = 2}},
           {"a,b,c,RT (min)\n7.5,2,1200,3.5\n4,0.25,6,9.5\n9,8,3,1.5\n",
            "--drop-columns 4:4",
            {},
            {.columns = {.drop = "4"}}},
           {"a,b,c,class\n7.5,2,1200,1\n4,0.25,6,0\n9,8,3,1\n",
            "--drop-columns class or --keep-columns 1:",
            {},
            {.columns = {.drop = "class"}}},
           {"g,a,b,c\nborn,1991,1950,1977\nx,7.5,2,1200\ny,4,0.25,6\nz,9,8,3\n",
            "--drop-rows born",
            {},
            {.rows = {.drop = "born"}}},
           {"7.5,2,1200\n4,0.25,6\n9,8,3\n20.5,10.25,1209\n", "line 4 is the sum", {.keeps_totals = false}},
           {"g,a,b,c,Summe\nx,7.5,2,1200,1209.5\ny,4,0.25,6,10.25\nz,9,8,3,20\nMittel,6.83,3.42,403,413.25\n",
            "column 5 \"Summe\" is the sum",
            {.keeps_totals = false}},
           {"g,a,b,c\nall,20.5,10.25,1209\nx,7.5,2,1200\ny,4,0.25,6\nz,9,8,3\n",
            "of those after it",
            {.keeps_totals = false}},
           {"g,a,b,c\nx,7.5,2,1200\ny,4,0.25,6\nN total,11.5,2.25,1206\nz,9,8,3\nS total,9,8,3\nGrand "
            "Total,20.5,10.25,1209\n",
            "line 4",
            {.keeps_totals = false}},
           {"g,a,b,c\nN,11.5,2.25,1206\nx,7.5,2,1200\ny,4,0.25,6\nS,9,8,3\nz,9,8,3\nall,20.5,10.25,1209\n",
            "line 2 \"N\" is the sum of those after",
            {.keeps_totals = false}},
           {"g,a,b,c,Total,Share\nx,7.5,2,1200,1209.5,0.9\ny,4,0.25,6,10.25,0.01\nz,9,8,3,20,0.02\nN,3,3,3,9,"
            "3\nMax,9,8,1200,1217,0.9\n",
            "--totals",
            {.keeps_totals = false}},
           {"g,level,a,b,c\nx,403.17,7.5,2,1200\ny,3.42,4,0.25,6\nz,6.67,9,8,3\n",
            "is the mean of those after",
            {.keeps_totals = false}},
           {"g,a,b,c\nx,7.5,2,1200\ny,4,0.25,6\nz,9,8,3\n\nyear,12,,\n",
            "line 6",
            {},
            {.rows = {.drop = "year"}}},
           {"chr,from,g,a,b,c\n1,955389,x,7.5,2,1200\n1,97000,y,4,0.25,6\n2,820001,z,9,8,3\n",
            "--label-columns 3",
            {.label_columns = 3}},
           {",a,b,c,Total\nx,7.5,2,1200,1\ny,4,0.25,6,1\nz,9,8,3,1\nTOTAL,1,1,1,1\n",
            "--totals",
            {.keeps_totals = false}},
           {",a,b,c\n\xe9,7.5,2,1200\ny,4,0.25,6\nz,9,8,3\n", "--encoding", {.encoding = "windows-1252"}}}) {
    options = {};
    choices = {};
    EXPECT_TRUE(refuses(text, question)) << text;
    options = answer;
    choices = chosen;
    EXPECT_TRUE(all_near(read(text), clean, 0)) << text;
  }
}

TEST_F(TableDoubts, AreFoundByTheNumbersWhateverTheHeaderSays) {
  for (const char* text :
       {"probe,a,b\n7157,5,1\n672,2,8\n1956,7,0\n", "g,probe,a,b\nx,7157,5,1\ny,672,2,8\nz,1956,7,0\n",
        "type,1043,1007,1112\nx,5,1,3\ny,2,8,4\nz,7,0,6\n", "0,1\n0.5,0.7\n0.2,0.1\n",
        "40,38,36,34,32\n5,2,1,8,3\n", "dose,0,1,6,24\nx,5,2,1,8\n",
        "drug,0,0.1,0.3,1\nx,5.25,2.11,1.04,8.7\n", "Run 1 5 2\nRun 2 3 9\nRun 3 7 4\nRun 4 2 1\n",
        "g,from,to,a,b\nx,71570,72000,5,1\ny,6720,7000,2,8\nz,19560,21000,7,0\nw,900,8000,3,3\n"}) {
    EXPECT_TRUE(refuses(text, "may be")) << text;
  }
}

TEST_F(TableDoubts, SmallExactExamplesAreData) {
  for (const char* text : {"1,2,3\n2,4,6\n9,18,27\n", "1,0,1\n0,1,1\n1,1,2\n", "1,2,3\n4,5,6\n7,8,9\n",
                           "3,3,3\n3,3,3\n3,3,3\n3,3,3\n", "day,NO,NO2,O3\nx,5,1,3\ny,2,8,4\nz,7,0,6\n"}) {
    EXPECT_EQ(read(text).columns(), 3) << text;
  }
}

TEST_F(TableDoubts, PointsThatMayGroupThousands) {
  for (const char* text :
       {"1.200;5\n3;4\n", "\"1,200\",5\n3,4\n", "1.200\t3\n7\t2.500\n", "1.200,3\n7,2.500\n"})
    EXPECT_TRUE(refuses(text, "--decimal")) << text;
  for (const char* text :
       {"1.200\t3.000\n7.125\t2.500\n", "1.200\t3\n7\t2500\n", "1.200,3\n7.125,2\n", "1.200\t3\n7\t0.500\n"})
    EXPECT_EQ(read(text)(0, 0), 1.2) << text;
  options.decimal = ',';
  EXPECT_TRUE(all_near(read("1.200\t3\n7\t2.500\n"), matrix({{1200, 3}, {7, 2500}}), 0));
  EXPECT_TRUE(all_near(read("a\n1,5\n2,25\n"), as_column({1.5, 2.25}), 0));
}

/// bench/inputs/tables.py counts both kinds of error on many more layouts.
TEST_F(TableDoubts, IdentifiersAndTotalsAreNeverDataAndPlainTablesSeldomAskedAbout) {
  std::mt19937 random(1);
  int needless = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const auto rows = 5 + random() % 20;
    std::vector<int> values(3 + random() % 6);
    std::string plain;
    std::string identified;
    std::string summed;
    for (std::size_t row = 0; row < rows; ++row) {
      std::ranges::generate(values, [&] { return random() % 50; });
      const std::string line = fmt::format("{}", fmt::join(values, ","));
      plain += line + "\n";
      identified += fmt::format("{},{}\n", 1000 + random() % 90000, line);
      summed += fmt::format("{},{}\n", line, std::reduce(values.begin(), values.end()));
    }
    needless += refuses(plain, "") ? 1 : 0;
    EXPECT_TRUE(refuses(identified, "may be")) << identified;
    EXPECT_TRUE(refuses(summed, "may be")) << summed;
  }
  EXPECT_LE(needless, 2);
}

}  // namespace
}  // namespace snmf::test
