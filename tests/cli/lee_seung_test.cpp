// pca, vq, compare, topics and their reports, through the command.
#include "host/io/csv.hpp"
#include "host/io/text/words.hpp"
#include "host/report/markup.hpp"
#include "tests/reference/reference.hpp"
#include "tests/support/command.hpp"

namespace snmf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Texts = std::vector<std::string>;

class Poster : public WithCommand {
 protected:
  [[nodiscard]] Texts column(const std::string& file, const std::string& name) const {
    Texts values;
    read_csv(folder / file, [&](const CsvRow& row) { return values.push_back(row.at(name)), true; });
    return values;
  }

  static constexpr const char* kHostileTitle =
      "=cmd|</summary><script>document.title='ran'</script><img src=x> \"é\"";

  void write_articles() {
    std::string lines;
    for (const auto& [title, text] : std::vector<std::pair<std::string, std::string>>{
             {kHostileTitle, "The SHIP and the ship's sail; a sail, a ship."},
             {"b", "Ship, sail, ship 1910"},
             {"c", "Wheat, wheat and _barley_"},
             {"d", "barley wheat wheat wheat once"},
             {"e", "the of"}}) {
      lines += Json{{"title", title}, {"text", text}, {"tags", {{"a", {1}}}}}.dump() + "\r\n\n";
    }
    write("a.jsonl", "\xef\xbb\xbf" + lines);
  }
};

TEST(Words, FollowUnicode) {
  Texts words;
  WordSplitter().for_each_word("STRAßE, ΣΟΦΌΣ! e\xcc\x81t\xc3\xa9 ﬁne don’t King's 3.14 snake_case 東京大学",
                               [&](const std::string& word, int) { words.push_back(word); });
  EXPECT_THAT(words, ElementsAre("strasse", "σοφόσ", "été", "fine", "don't", "king", "snake", "case", "東京",
                                 "大学"));
}

TEST(Markup, EncodesAsTheStandardsSay) {
  EXPECT_EQ(data_url("foob"), "data:image/svg+xml;base64,Zm9vYg==");
  EXPECT_EQ(data_url("\x89PNG\r"), "data:image/png;base64,iVBORw0=");
  EXPECT_EQ(escaped("<a href=\"x\">&'"), "&#60;a href=&#34;x&#34;&#62;&#38;&#39;");
}

TEST_F(Poster, TopicsGiveEachTopicsWordsAndEachDocumentsTopicsBesideItsCounts) {
  write_articles();
  ASSERT_TRUE(
      ends(0, "snmf topics a.jsonl --rank 2 --restarts 4 --out r", "4 words x 5 documents (1 with none"));
  EXPECT_EQ(text("r/vocabulary.csv"),
            "word,documents,count\n\"barley\",2,2\n\"sail\",2,3\n\"ship\",2,5\n\"wheat\",2,5\n");
  EXPECT_THAT(text("r/topics.csv"), testing::AllOf(HasSubstr(",0.533333,1,\"ship\",0.625\n"),
                                                   HasSubstr(",2,\"barley\",0.285714\n")));
  EXPECT_THAT(text("r/documents.csv"),
              testing::AllOf(HasSubstr("\n0,\"'=cmd|"), HasSubstr(",1,\"ship sail\",\"ship\",3\n"),
                             HasSubstr("4,\"e\",1,,,,,\n")));
  EXPECT_THAT(text("r/report.html"), testing::AllOf(HasSubstr("&#60;script&#62;"), Not(HasSubstr("<script")),
                                                    Not(HasSubstr(folder.string()))));
  ASSERT_TRUE(ends(0, "snmf factorize r/X.mtx --rank 2 --loss kl --restarts 4 --max-iter 1000 --out again"));
  EXPECT_EQ(text("again/W.npy"), text("r/W.npy"));
}

TEST_F(Poster, TopicsTakeAnyLossAndPenalty) {
  write_articles();
  for (const std::string model :
       {"--loss beta --beta 1.5", "--loss huber --l2-w 0.1", "--loss kl --l1-h 0.1"}) {
    const std::string flags = " --rank 2 --max-iter 100 --overwrite " + model;
    ASSERT_TRUE(ends(0, "snmf topics a.jsonl --out r" + flags));
    ASSERT_TRUE(ends(0, "snmf factorize r/X.mtx --out again" + flags));
    EXPECT_EQ(text("again/W.npy"), text("r/W.npy")) << model;
    EXPECT_TRUE(ends(0, "snmf transform r a.jsonl --overwrite --out codes")) << model;
  }
  EXPECT_TRUE(ends(2, "snmf topics a.jsonl --rank 2 --loss is --out no", "word counts have zeros"));
}

TEST_F(Poster, TopicsTakeAFolderAStopListCutOffsAndTfIdf) {
  write("docs/10.txt", "the cat cat dog");
  write("docs/sub/2.md", "the dog bird");
  write("docs/9.TXT", "\xef\xbb\xbfthe cat\r\nfish");
  write("docs/picture.png", "\xff");
  write("stop.txt", "FISH\nBird\n");
  const std::string job = "snmf topics docs --rank 1 --min-documents 1 --overwrite --out r ";
  ASSERT_TRUE(ends(0, job + "--stop-words-file stop.txt --max-document-share 1", "other files skipped: 1"));
  EXPECT_THAT(column("r/vocabulary.csv", "word"), ElementsAre("cat", "dog", "the"));
  EXPECT_EQ(column("r/documents.csv", "title").front(), "9.TXT");
  ASSERT_TRUE(ends(0, job + "--stop-words none --max-words 3 --weighting tfidf"));
  EXPECT_THAT(column("r/vocabulary.csv", "word"), ElementsAre("bird", "cat", "dog"));
  const Matrix x(as_dense(open_input(folder / "r/X.mtx")).load().view());
  EXPECT_NEAR(x(0, 2) / x(2, 2), (1 + std::log(2)) / (1 + std::log(4 / 3.0)), 1e-14);
  EXPECT_NEAR(x(1, 1), 2 / std::sqrt(5), 1e-14);

  EXPECT_TRUE(ends(2, "snmf topics docs --rank 1 --min-documents 9 --out bad", "lower min_documents"));
  write("docs/old.txt", "caf\xe9 au lait");
  EXPECT_TRUE(ends(2, job, "old.txt is not UTF-8"));
  write("b.jsonl", "{\"text\": \"a\"}\n{\"body\": \"b\"}\n");
  EXPECT_TRUE(ends(2, "snmf topics b.jsonl --rank 1 --out bad",
                   R"(line 2: it has no text in the field "text"; set text_field to one of: "body")"));
  EXPECT_FALSE(fs::exists(folder / "bad"));
}

TEST_F(Poster, PcaFindsTheAxesOfTheSpreadAboutTheMean) {
  // (1, 1) plus +-5 along (0.6, 0.8) and +-2.5 across it.
  write("x.npy", npy_bytes(matrix({{4, -2, -1, 3}, {5, -3, 2.5, -0.5}})));
  ASSERT_TRUE(ends(0, "snmf pca x.npy --rank 1 --out r && snmf pca x.npy --transpose --rank 2 --out t"));
  EXPECT_TRUE(all_near(array("r/W.npy").values(), {0.6, 0.8}, 1e-14));
  EXPECT_TRUE(all_near(array("r/H.npy").values(), {5, -5, 0, 0}, 1e-14));
  EXPECT_TRUE(all_near(array("r/mean.npy").values(), {1, 1}, 1e-14));
  EXPECT_NEAR(json("r/summary.json")["loss"], 6.25, 1e-13);
  EXPECT_NEAR(std::stod(column("r/variance.csv", "share").at(0)), 0.8, 1e-14);
  EXPECT_NEAR(reference::product(array("t/W.npy"), array("t/H.npy"))(2, 1) + array("t/mean.npy")(2, 0), 2.5,
              1e-14);
  EXPECT_TRUE(ends(2, "snmf pca x.npy --rank 3 --out bad", "takes at most 2"));
}

TEST_F(Poster, VqFindsTheCentresAndCopesWithTooFewDifferentSamples) {
  write("x.npy", npy_bytes(matrix({{0, 2, 10, 12, 100}, {1, 1, 1, 1, 1}})));
  ASSERT_TRUE(ends(0, "snmf vq x.npy --rank 3 --out r"));
  EXPECT_TRUE(all_near(reference::product(array("r/W.npy"), array("r/H.npy")),
                       matrix({{1, 1, 11, 11, 100}, {1, 1, 1, 1, 1}}), 0));
  EXPECT_NEAR(json("r/summary.json")["loss"], 2, 1e-12);
  write("same.npy", npy_bytes(matrix({{3, 3, 3}})));
  ASSERT_TRUE(ends(0, "snmf vq same.npy --rank 2 --out s"));
  EXPECT_EQ(json("s/summary.json")["dead_components"], 1);
}

TEST_F(Poster, NormalizationIsLeeAndSeungsAndIsRecorded) {
  const Matrix x = matrix({{0, 7, 0}, {0, 7, 0}, {10, 7, 0}, {10, 7, 40}});
  const double low = 0.25 - 0.25 / std::sqrt(3);
  const Matrix expected =
      matrix({{0, 0.25, low}, {0, 0.25, low}, {0.5, 0.25, low}, {0.5, 0.25, 0.25 + 0.25 * std::sqrt(3)}});
  write("x.npy", npy_bytes(x));
  write("t.npy", npy_bytes(x.transposed()));
  for (const std::string input : {"x.npy", "t.npy --transpose"}) {
    ASSERT_TRUE(ends(0, "snmf vq " + input + " --normalize lee_seung --rank 3 --overwrite --out r"));
    EXPECT_TRUE(all_near(reference::product(array("r/W.npy"), array("r/H.npy")), expected, 1e-15));
  }
  EXPECT_EQ(json("r/summary.json")["normalize"], "lee_seung");
  EXPECT_THAT(text("r/report.html"), HasSubstr("standard deviation of 0.25"));
}

class Reports : public Poster {
 protected:
  /// Returns the folders.
  Texts run_every_kind_of_job() {
    write_articles();
    write("<b>x.npy", npy_bytes(random_matrix(12, 20, 1)));
    write("s.json", R"({"job": "study", "instances": 2, "grid": {"rows": 4, "columns": 9, "rank": [2, 3]}})");
    write("p.json", R"({"job": "simulation", "rank": 2, "accepted": 2000, "threshold": 0.05})");
    EXPECT_TRUE(ends(0,
                     "snmf compare ./*x.npy --image-shape 4x3 --rank 3 --restarts 3 --out c && snmf topics "
                     "a.jsonl --rank 2 --out t && "
                     "snmf certify --w c/nmf/W.npy --h c/nmf/H.npy --fixed none --out v && snmf run s.json "
                     "--out s && snmf run p.json --out p"));
    return {"c", "c/nmf", "c/vq", "c/pca", "t", "v", "s", "p"};
  }
};

TEST_F(Reports, EveryJobHasOneThatCanBeDrawnAgain) {
  for (const std::string& name : run_every_kind_of_job()) {
    const std::string page = text(name + "/report.html");
    EXPECT_EQ(page.find("<h2>"), page.find(name == "c/nmf" || name == "t" ? "<h2>Fit" : "<h2>Verdict"))
        << name;
    EXPECT_THAT(page,
                testing::AllOf(HasSubstr("<h2>Methods"), Not(HasSubstr("<b>")), Not(HasSubstr(" null"))))
        << name;
    fs::remove(folder / name / "report.html");
    ASSERT_TRUE(ends(0, "snmf report " + name));
    EXPECT_EQ(text(name + "/report.html"), page) << name;
  }
  for (const char* figure : {"c/comparison.svg", "c/nmf/reconstructions.png", "c/nmf/convergence.svg",
                             "c/nmf/restarts.svg", "c/nmf/stability.svg", "c/pca/mean.png"}) {
    EXPECT_TRUE(fs::exists(folder / figure)) << figure;
  }
  EXPECT_TRUE(ends(2, "snmf report .", "holds no finished result"));
}

TEST_F(Reports, StaySmallWithAMillionRestarts) {
  write("x.npy", npy_bytes(random_matrix(2, 3, 1)));
  ASSERT_TRUE(ends(0, "snmf factorize x.npy --rank 1 --restarts 1e6 --max-iter 1 --device cpu --out r"));
  EXPECT_LT(fs::file_size(folder / "r/report.html"), 50'000);
  EXPECT_THAT(text("r/restarts.svg"), HasSubstr("1000000 restarts"));
}

using InABrowser = Reports;

TEST_F(InABrowser, EveryReportShowsItsFiguresAloneAndUsersTextStaysText) {
  if (shell("command -v chromium").status != 0) GTEST_SKIP() << "no chromium";
  std::string frames;
  int count = 0;
  for (const std::string& name : run_every_kind_of_job()) {
    const std::string alone = "page" + std::to_string(count++) + ".html";
    write("alone/" + alone, text(name + "/report.html"));
    frames += "<iframe width=400 src=" + alone + "></iframe>";
  }
  write("alone/all.html", "<meta charset=utf-8>" + frames + R"(<pre></pre><script>onload = () => {
    document.querySelector("pre").textContent = "FOUND" + JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
      const page = frame.contentDocument;
      return {first: page.querySelector("h2").textContent, drawn: [...page.images].map(image => image.naturalWidth > 100),
              scripts: page.scripts.length, fits: page.documentElement.scrollWidth <= 400,
              title: encodeURIComponent(page.querySelector("summary").textContent)};
    })) + "END"; }</script>)");
  const std::string dom = shell(
                              "chromium --headless --no-sandbox --disable-gpu --user-data-dir=$PWD/profile "
                              "--disable-background-networking "
                              "--allow-file-access-from-files --dump-dom file://$PWD/alone/all.html")
                              .out;
  const std::size_t start = dom.find("FOUND[");
  ASSERT_NE(start, std::string::npos) << dom;
  const Json pages = Json::parse(dom.substr(start + 5, dom.find("END", start) - start - 5));
  std::size_t figures = 0;
  for (const Json& page : pages) {
    EXPECT_THAT(page["first"].get<std::string>(), testing::AnyOf("Fit", "Verdict"));
    EXPECT_EQ(page["scripts"], 0);
    EXPECT_EQ(page["fits"], true);
    EXPECT_EQ(std::ranges::count(page["drawn"], Json(false)), 0);
    figures += page["drawn"].size();
  }
  EXPECT_GE(figures, 15);
  EXPECT_THAT(pages.at(4)["title"].get<std::string>(),
              testing::StartsWith("%3Dcmd%7C%3C%2Fsummary%3E%3Cscript%3E"));
}

using RealPoster = Poster;

TEST_F(RealPoster, TheSwimmersSixteenLimbPositionsAreRecovered) {
  SNMF_NEED_DATA("swimmer/swimmer.npy");
  ASSERT_TRUE(ends(0, "snmf run '" SNMF_CONFIGS "/papers/swimmer.json' --out r --set input=" +
                          fs::absolute(data_path("swimmer/swimmer.npy")).string()));
  // A limb's position is a set of pixels that are lit in the same quarter of the images.
  const Matrix pixels = Matrix(open_input(data_path("swimmer/swimmer.npy")).load().view()).transposed();
  const Matrix w = array("r/W.npy");
  std::map<Vector, std::vector<Index>> limbs;
  for (Index pixel = 0; pixel < pixels.columns(); ++pixel) {
    const Vector lit = reference::column(pixels, pixel);
    if (reference::dot(lit, lit) == 64) limbs[lit].push_back(pixel);
  }
  ASSERT_EQ(limbs.size(), 16);
  std::set<Vector> found;
  for (Index k = 0; k < w.columns(); ++k) {
    std::vector<Vector> shown;
    for (const auto& [lit, places] : limbs) {
      if (w(places[0], k) > 0.02) shown.push_back(lit);
    }
    if (shown.size() == 1) found.insert(shown[0]);
  }
  EXPECT_EQ(found.size(), 16);
  EXPECT_EQ(json("r/summary.json")["verdict"], "not_unique");  // the torso can be shared out
}

TEST_F(RealPoster, TheComparisonRanksAsExpectedAndNmfsBasisIsTheSparsest) {
  SNMF_NEED_DATA("cbcl/cbcl.npy");
  ASSERT_TRUE(ends(0, "snmf run '" SNMF_CONFIGS
                      "/papers/lee_seung_faces.json' --set max_iter=200 --out r --set input=" +
                          fs::absolute(data_path("cbcl/cbcl.npy")).string()));
  const Json errors = json("r/summary.json")["relative_errors"];
  EXPECT_LT(errors.at("pca").get<double>(), errors.at("nmf").get<double>());
  EXPECT_LT(errors.at("nmf").get<double>(), errors.at("vq").get<double>());
  const Texts sparseness = column("r/methods.csv", "sparseness_w");
  EXPECT_GT(std::stod(sparseness.at(0)),
            2 * std::max(std::stod(sparseness.at(1)), std::stod(sparseness.at(2))));
}

}  // namespace
}  // namespace snmf::test
