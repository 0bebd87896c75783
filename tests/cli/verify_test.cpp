// Evidence in result folders: what is saved, and what `snmf verify` makes of it.
#include <fmt/format.h>

#include "tests/support/certified.hpp"
#include "tests/support/command.hpp"

namespace snmf::test {
namespace {

using testing::HasSubstr;

class SavedEvidence : public WithCommand {
 protected:
  void certify_into(const std::string& out, const Matrix& w, const Matrix& h, const std::string& flags) {
    write("w.npy", npy_bytes(w));
    write("h.npy", npy_bytes(h));
    ASSERT_TRUE(
        ends(0, fmt::format("snmf certify --w w.npy --h h.npy {} --out {} && rm w.npy h.npy", flags, out)));
  }
};

TEST_F(SavedEvidence, AProofIsCheckedFromItsFolderAlone) {
  certify_into("r", even_mixing(3, 1, 1), hexagon(0.3), "--fixed h");
  EXPECT_THAT(shell("snmf verify r").out, HasSubstr("sparseness of H's rows is within a radius of"));
  EXPECT_THAT(text("r/components.csv"),
              testing::StartsWith("component,share,w,h,w_degrees,h_degrees\n0,0.333"));
  EXPECT_THAT(text("r/components.csv"), HasSubstr("identified,identified,0,0\n"));
  EXPECT_TRUE(ends(
      2,
      "cp -r r free && sed -i 's/\"fixed\": \"h\"/\"fixed\": \"none\"/' free/config.json && snmf verify free",
      "does not hold"));
  EXPECT_TRUE(
      ends(2, "cp -r r cut && truncate -s 40 cut/certificate.json && snmf verify cut", "not a certificate"));
  EXPECT_TRUE(ends(2, "rm cut/certificate.json && snmf verify cut", "run its job again"));
  write("r/H.npy", npy_bytes(hexagon(0.7)));
  EXPECT_TRUE(ends(2, "snmf verify r", "reaches the sparseness"));
  EXPECT_TRUE(ends(2, "snmf verify nowhere", "nowhere"));
}

TEST_F(SavedEvidence, AWitnessMustBeFeasibleDifferentAndAsGood) {
  const Matrix w = even_mixing(3, 8, 8);
  certify_into("r", w, swappable(), "--fixed h");
  EXPECT_THAT(shell("snmf verify r").out, HasSubstr("has the same product"));
  const auto with_witness = [&](const Matrix& other_w, const Matrix& other_h, const char* fault) {
    write("r/witness_W.npy", npy_bytes(other_w));
    write("r/witness_H.npy", npy_bytes(other_h));
    return ends(2, "snmf verify r", fault);
  };
  const Matrix swapped = array("r/witness_H.npy");
  EXPECT_TRUE(with_witness(times(w, 2), times(swappable(), 0.5), "the same solution"));
  EXPECT_TRUE(with_witness(w, swapped, "product differs"));
  EXPECT_TRUE(
      with_witness(even_mixing(3, 1, 0), reference::product(w, swappable()), "does not keep the sparseness"));
}

TEST_F(SavedEvidence, AWitnessWithAnotherProductNeedsTheInputByItsHash) {
  write("x.npy", npy_bytes(matrix({{1.1, 0.1, 0.1}, {0.1, 1.1, 0.1}, {0.1, 0.1, 1.1}})));
  write("other.npy", npy_bytes(even_mixing(3, 2, 1)));
  ASSERT_TRUE(ends(0, "snmf factorize x.npy --rank 2 --sparseness-h 0.8 --restarts 100 --out r"));
  EXPECT_THAT(shell("snmf verify r").out, HasSubstr("fits the input equally well"));
  EXPECT_TRUE(ends(2, "mv x.npy moved.npy && snmf verify r", "--input"));
  EXPECT_TRUE(ends(2, "snmf verify r --input other.npy", "its hash differs"));
  EXPECT_TRUE(ends(0, "snmf verify r --input moved.npy"));
}

TEST_F(SavedEvidence, AStudysWitnessAndTheProofOfSingleVectorsAreCheckedToo) {
  write(
      "s.json",
      R"({"job": "study", "instances": 1, "restarts": 2, "grid": {"rows": 6, "columns": 20, "rank": 3, "planted_sparseness_h": 0.1}})");
  EXPECT_THAT(
      shell("snmf run s.json --out s && snmf witness s --cell 0 --instance 0 --out w && snmf verify w").out,
      HasSubstr("another non-negative solution that keeps the sparseness of H's rows"));
  certify_into("r", matrix({{1, 0, 0}, {1, 2, 1}, {1, 1, 2}}), matrix({{2, 0, 0}, {1, 2, 1}, {1, 1, 2}}),
               "--fixed none");
  EXPECT_FALSE(fs::exists(folder / "r/certificate.json"));
  EXPECT_THAT(shell("snmf verify r").out, HasSubstr("W's columns [] and H's rows [0]"));
}

TEST_F(SavedEvidence, AWitnessMustFitAFaintLineToo) {
  certify_into("r", matrix({{1, 0, 0}, {0, 1, 0}, {0, 0, 1e-13}}), even_mixing(3, 1, 0), "--fixed none");
  write("r/witness_W.npy", text("r/W.npy"));
  write("r/witness_H.npy", npy_bytes(matrix({{1, 0, 0}, {0, 1, 0}, {1, 1, 1}})));
  EXPECT_TRUE(ends(2, "snmf verify r", "product differs"));
}

TEST_F(SavedEvidence, BandsAndTheBootstrapTakeAnyUnitsAndAnySparseness) {
  write("tiny.npy", npy_bytes(times(random_matrix(9, 12, 1), 1e-250)));
  EXPECT_TRUE(ends(0, "snmf factorize tiny.npy --rank 3 --bands --out a && test -e a/region.svg"));
  EXPECT_TRUE(ends(0, "snmf factorize tiny.npy --rank 1 --bands --out b && test -e b/proved_W_low.npy"));
  // Some draws lack the one sample that H uses.
  EXPECT_TRUE(ends(0, "snmf factorize tiny.npy --rank 1 --sparseness-h 1 --bootstrap 12 --out c"));
}

TEST_F(SavedEvidence, OneCommandGoesFromATableToAPictureOfItsBands) {
  const Matrix x = reference::product(random_matrix(12, 3, 1), random_matrix(3, 9, 2));
  std::string table;
  for (Index i = 0; i < Index{12} * 9; ++i)
    table += fmt::format("{:.3f}{}", x(i / 9, i % 9), i % 9 == 8 ? "\n" : ",");
  write("spectra.csv", table);
  ASSERT_TRUE(ends(0, "snmf factorize spectra.csv --rank 3 --bands --out r"));
  EXPECT_THAT(text("r/report.html"), testing::AllOf(HasSubstr("Bands"), HasSubstr("The feasible region")));
  const auto is_below = [&](const std::string& low, const std::string& high) {
    return std::ranges::equal(array("r/" + low + ".npy").values(), array("r/" + high + ".npy").values(),
                              std::less_equal{});
  };
  for (const std::string side : {"W", "H"}) {
    const std::array order{"proved_" + side + "_low", side + "_low", side, side + "_high",
                           "proved_" + side + "_high"};
    for (std::size_t i = 1; i < order.size(); ++i)
      EXPECT_TRUE(is_below(order.at(i - 1), order.at(i))) << order.at(i);
    EXPECT_FALSE(is_below(side + "_high", side + "_low"));
  }
  // They are no part of the job's identity, and leave nothing stale behind.
  ASSERT_TRUE(ends(0, "snmf factorize spectra.csv --rank 3 --bootstrap 3 --out r", "resuming"));
  EXPECT_FALSE(fs::exists(folder / "r/W_low.npy"));
  EXPECT_THAT(text("r/components.csv"), HasSubstr("bootstrap_share"));
  EXPECT_TRUE(
      ends(2, "snmf factorize spectra.csv --rank 3 --bands --verdict never --out none", "turned off"));
}

}  // namespace
}  // namespace snmf::test
