#include <png.h>

#include "tests/reference/reference.hpp"
#include "tests/support/command.hpp"
#include "tests/support/npy_file.hpp"

namespace snmf::test {
namespace {

using testing::HasSubstr;

class Commands : public WithCommand {
 protected:
  void SetUp() override {
    WithCommand::SetUp();
    write("x.npy", npy_bytes(x));
  }

  const Matrix x = times(random_matrix(12, 9, 1), 255);
};

TEST_F(Commands, FactorizeWritesTheResultFolder) {
  const Outcome outcome =
      shell("snmf factorize x.npy --rank 3 --sparseness-w 0.5 --restarts 4 --seed 7 --out r");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("relative error"));
  EXPECT_THAT(outcome.err, HasSubstr("chosen by auto"));
  const Json summary = json("r/summary.json");
  const double error = reference::relative_error(x, array("r/W.npy"), array("r/H.npy"));
  EXPECT_NEAR(summary["relative_error"], error, 1e-14);
  EXPECT_NEAR(summary["loss"], error * error * reference::dot(x.values(), x.values()) / 2, 1e-6);
  EXPECT_EQ(summary["format_version"], 1);
  EXPECT_EQ(summary["status"], "converged");
  EXPECT_EQ(summary["seed"], 7);
  EXPECT_EQ(summary["device"], "cpu");
  for (const char* key : {"iterations", "solve_seconds", "version", "data_hash"})
    EXPECT_TRUE(summary.contains(key)) << key;
  EXPECT_THAT(text("r/restarts.csv"), testing::StartsWith("restart,relative_error,iterations,status"));
  EXPECT_EQ(std::ranges::count(text("r/restarts.csv"), '\n'), 5);

  ASSERT_TRUE(ends(0, "cd r && snmf run config.json --out ../again"));
  for (const std::string name : {"W.npy", "H.npy", "restarts.csv", "config.json"}) {
    EXPECT_EQ(text("again/" + name), text("r/" + name)) << name;
  }
}

TEST_F(Commands, TransposeAndGivenFactors) {
  ASSERT_TRUE(ends(0, "snmf factorize x.npy --transpose --rank 2 --out a"));
  EXPECT_EQ(array("a/W.npy").shape(), (Shape{9, 2}));
  ASSERT_TRUE(ends(
      0, "snmf factorize x.npy --transpose --rank 2 --init-w a/W.npy --init-h a/H.npy --max-iter 0 --out b"));
  EXPECT_NEAR(json("b/summary.json")["relative_error"], json("a/summary.json")["relative_error"], 1e-6);
  EXPECT_TRUE(
      ends(2, "snmf factorize x.npy --rank 2 --init-w a/W.npy --init-h a/H.npy --out c", "need 12 x 2"));
}

TEST_F(Commands, TheMontageIsUpright) {
  write("faces/1.pgm", "P2 3 2 9  0 0 9  0 0 0");
  for (const std::string flags : {"--out r", "--transpose --overwrite --out r"}) {
    ASSERT_TRUE(ends(0, "snmf factorize faces --rank 1 " + flags));
    png_image image{};
    image.version = PNG_IMAGE_VERSION;
    ASSERT_NE(png_image_begin_read_from_file(&image, (folder / "r/basis.png").c_str()), 0);
    std::vector<png_byte> pixels(PNG_IMAGE_SIZE(image));
    ASSERT_NE(png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr), 0);
    Vector centres;
    for (unsigned i = 0; i < 6; ++i) {
      centres.push_back(
          pixels[(2 * (i / 3) + 1) * image.height / 4 * image.width + (2 * (i % 3) + 1) * image.width / 6]);
    }
    EXPECT_EQ(centres, (Vector{0, 0, 255, 0, 0, 0}));
    EXPECT_EQ(json("r/images.json")["files"], Json::array({"1.pgm"}));
  }
}

TEST_F(Commands, BadInputEndsWithStatusTwoAndWritesNothing) {
  write("negative.npy", npy_bytes(matrix({{1, -9}, {1, 1}})));
  write("zero.npy", npy_bytes(Matrix(2, 2)));
  write("empty.npy", npy_bytes(Matrix(0, 2)));
  write("cut.npy", npy_bytes(x).substr(0, 200));
  // A sparse file: a terabyte long, and nothing on the disk.
  const fs::path huge = write("huge.npy", npy_file("'|u1'", "(1000000, 1000000)", ""));
  fs::resize_file(huge, fs::file_size(huge) + 1'000'000'000'000);
  for (const auto& [arguments, why] : std::vector<std::pair<std::string, std::string>>{
           {"negative.npy --rank 1", "negative.npy: row 1, column 2 is negative"},
           {"negative.npy --rank 1 --transpose", "row 1, column 2"},
           {"zero.npy --rank 1", "every entry is zero"},
           {"empty.npy --rank 1", "is empty"},
           {"cut.npy --rank 1", "is truncated"},
           {"huge.npy --rank 100000", "too big for memory"},
           {"x.npy --rank 2 --memory-limit 1K", "too big for memory"},
           {"x.npy", "rank is missing"},
           {"x.npy --rank two", "use a whole number"},
           {"x.npy --rank 2 --rank 3", "--rank"},
           {"x.npy --rank 2 --sparseness-w -0.1", "from 0 to 1"},
           {"x.npy --rank 2 --sparseness-w nan", "from 0 to 1"},
           {"x.npy --rank 2 --restart 3", "did you mean --restarts?"},
           {"x.npy --rank 2 --image-shape 5x5", "has 25 pixels"}}) {
    EXPECT_TRUE(ends(2, "snmf factorize " + arguments + " --out r", why));
    EXPECT_FALSE(fs::exists(folder / "r"));
  }
  EXPECT_TRUE(ends(2, "snmf factorise", "did you mean factorize?"));
  EXPECT_TRUE(ends(2, "snmf factorize x.npy --rank 2", "--out is missing"));
  EXPECT_TRUE(ends(2, "snmf factorize x.npy --rank 2 --out x.npy", "cannot be used as the result folder"));
}

TEST_F(Commands, CudaWithoutAGpuIsAnErrorNotASwap) {
  const std::string without_gpu = "env -u SNMF_CUDA_MODULE CUDA_VISIBLE_DEVICES= snmf ";
  EXPECT_TRUE(ends(2, without_gpu + "factorize x.npy --rank 2 --device cuda --out r", "no usable GPU"));
  EXPECT_THAT(shell(without_gpu + "factorize x.npy --rank 2 --restarts 1e8 --threads 1 --dry-run").out,
              HasSubstr("chosen by auto: no GPU"));
  const Outcome devices = shell(without_gpu + "devices");
  EXPECT_EQ(devices.status, 0);
  EXPECT_THAT(devices.out, testing::ContainsRegex("baseline.*self-check passed\ncuda  none"));
}

TEST_F(Commands, RunOnTheCudaBackEnd) {
  if (shell("snmf devices").out.find("cuda  none") != std::string::npos) GTEST_SKIP() << "no GPU";
  const std::string job =
      "snmf factorize x.npy --rank 2 --sparseness-w 0.4 --restarts 2 --precision float64 ";
  ASSERT_TRUE(ends(0, job + "--device cuda --out gpu && " + job + "--device cpu --out cpu"));
  EXPECT_EQ(json("gpu/summary.json")["device"], "cuda");
  EXPECT_NEAR(json("gpu/summary.json")["relative_error"], json("cpu/summary.json")["relative_error"], 1e-11);
  EXPECT_THAT(shell("snmf factorize x.npy --rank 2 --restarts 1e8 --threads 1 --dry-run").out,
              HasSubstr("device: cuda"));
}

TEST_F(Commands, ProjectWritesOneArray) {
  write("v.npy", npy_file("'<f8'", "(4,)", bytes_of<double>({4, 3, 2, 1})));
  ASSERT_TRUE(ends(0, "snmf project v.npy --l1 1.5 --l2 1 --along rows --out new/p.npy"));
  EXPECT_TRUE(all_near(array("new/p.npy").values(), {0.853553, 0.5, 0.146447, 0}, 1e-6));
  EXPECT_TRUE(open_npy(folder / "new/p.npy").is_vector);
  ASSERT_TRUE(ends(0, "snmf project x.npy --sparseness 0.7 --along rows --out p.npy"));
  EXPECT_NEAR(reference::sparseness(reference::column(array("p.npy").transposed(), 11)), 0.7, 1e-14);
  EXPECT_TRUE(ends(2, "snmf project x.npy --sparseness 0.7 --along rows --out ./x.npy", "is the input"));
  EXPECT_TRUE(ends(2, "snmf project x.npy --sparseness 0.7 --along rows --out p.csv", "must name a .npy"));
}

TEST_F(Commands, TheDemoFindsItsParts) {
  const Outcome outcome = shell("snmf demo --out d && snmf demo --out d");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("found 12 of the 12 known parts"));
}

}  // namespace
}  // namespace snmf::test
