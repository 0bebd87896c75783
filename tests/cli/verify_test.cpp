// Evidence in result folders: what is saved, and what `snmf verify` makes of it.
#include <fmt/format.h>

#include <set>

#include "tests/support/certified.hpp"
#include "tests/support/command.hpp"
#include "tests/support/planted.hpp"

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
              testing::StartsWith("component,share,w,h,w_degrees,h_degrees,found_again\n0,0.333"));
  EXPECT_THAT(text("r/components.csv"), HasSubstr("identified,identified,0,0,"));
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

/// Edits a copy of the folder r. The copy has no manifest, whose hashes would show any edit.
class EditedClaims : public SavedEvidence {
 protected:
  void copy_folder() const {
    fs::remove_all(folder / "e");
    fs::copy(folder / "r", folder / "e");
    fs::remove(folder / "e/.snmf.json");
  }

  Outcome after_setting(const std::string& file, const std::string& pointer, const Json& value) {
    copy_folder();
    Json edited = json("e/" + file);
    edited[Json::json_pointer(pointer)] = value;
    write("e/" + file, edited.dump());
    return shell("snmf verify e");
  }

  testing::AssertionResult refuses_setting(const std::string& file, const std::string& pointer,
                                           const Json& value) {
    const Outcome outcome = after_setting(file, pointer, value);
    if (outcome.status == 2) return testing::AssertionSuccess();
    return testing::AssertionFailure() << pointer << " = " << value << ":\n" << outcome.out << outcome.err;
  }

  testing::AssertionResult refuses_script(const std::string& script, const std::string& fault) {
    copy_folder();
    return ends(2, "(cd e && " + script + ") && snmf verify e", fault);
  }

  /// Every key of the summary that claims something, and every table or array, is checked or named.
  void expect_every_edit_refused_or_named() {
    const std::string text = shell("snmf verify r").out;
    const std::string unchecked = text.substr(text.find("cannot check"));
    const std::set<std::string> of_the_run{"format_version",  "version", "seed",      "normalize",
                                           "reading",         "device",  "path",      "device_description",
                                           "device_reason",   "threads", "wave_size", "solve_seconds",
                                           "analysis_seconds"};
    const Json keys = json("r/summary.json").flatten();
    for (const auto& [pointer, value] : keys.items()) {
      const std::string key = pointer.substr(1, pointer.find('/', 1) - 1);
      if (of_the_run.contains(key) || value.is_null()) continue;
      Json other = "other";
      if (value.is_boolean()) other = !value.get<bool>();
      if (value.is_number()) other = value.get<double>() + 1;
      const Outcome outcome = after_setting("summary.json", pointer, other);
      if (outcome.status == 2) continue;
      EXPECT_THAT(outcome.out.substr(outcome.out.find("cannot check")), HasSubstr(key)) << pointer;
    }
    for (const auto& entry : fs::directory_iterator(folder / "r")) {
      const std::string name = entry.path().filename();
      if (name.ends_with(".csv")) {
        EXPECT_THAT(unchecked, HasSubstr(name));
      }
      if (!name.ends_with(".npy") || unchecked.find(name) != std::string::npos) continue;
      copy_folder();
      Matrix edited = array("e/" + name);
      edited(0, 0) += std::ranges::max(edited.values());
      write("e/" + name, npy_bytes(edited));
      EXPECT_TRUE(ends(2, "snmf verify e")) << name;
    }
  }
};

TEST_F(EditedClaims, AProofsScopeRadiusAndSparsenessAreChecked) {
  // Both rows of H have a sparseness of 0.1743.
  write("x.npy", npy_bytes(with_noise(reference::product(random_matrix(12, 2, 1), ramps()), 0.01, 1)));
  ASSERT_TRUE(ends(0, "snmf factorize x.npy --rank 2 --restarts 4 --sparseness-h 0.1743 --bands --out r"));
  ASSERT_EQ(json("r/summary.json")["verdict"], "unique");
  expect_every_edit_refused_or_named();
  EXPECT_TRUE(refuses_setting("summary.json", "/verdict_scope", "data"));
  EXPECT_TRUE(refuses_setting("summary.json", "/proved_radius", 1e-30));
  EXPECT_TRUE(refuses_setting("config.json", "/sparseness_h", 0.18));
  EXPECT_TRUE(refuses_setting("config.json", "/sparseness_w", 0.9));
  EXPECT_TRUE(refuses_script("sed -i 's/identified/moves/' components.csv", "does not agree"));
  EXPECT_TRUE(refuses_script("sed -i 's/^0,0/0,1/' components.csv", "the share of component 0"));
  EXPECT_TRUE(refuses_script("sed -i 3d components.csv", "a row for each"));
  EXPECT_TRUE(refuses_script("cp noise_H_high.npy noise_H_low.npy", "leave out the solution"));
  EXPECT_THAT(shell("mv x.npy gone.npy && snmf verify r").out,
              testing::AllOf(testing::ContainsRegex("cannot check: [^\n]*relative_error[^\n]*verdict_scope"),
                             HasSubstr("--input")));
}

TEST_F(EditedClaims, VectorsAndBandsAreCheckedAgainstTheWitnesses) {
  certify_into("r", matrix({{1, 0, 0}, {1, 2, 1}, {1, 1, 2}}), matrix({{2, 0, 0}, {1, 2, 1}, {1, 1, 2}}),
               "--fixed none --restarts 0 --bands");
  expect_every_edit_refused_or_named();
  EXPECT_TRUE(refuses_setting("summary.json", "/verdict_scope", "within_noise"));
  EXPECT_TRUE(refuses_setting("summary.json", "/shared_components", {0, 1, 2}));
  EXPECT_TRUE(refuses_script("sed -i 's/moves/identified/' components.csv", "no certificate proves"));
  EXPECT_TRUE(refuses_script("sed -i 's/moves/open/g' components.csv", "the witness turns it"));
  EXPECT_TRUE(refuses_script("cp W.npy proved_W_high.npy", "the proved bands leave out"));
  EXPECT_TRUE(refuses_script("cp proved_H_high.npy H_high.npy && cp H.npy H_low.npy", "leave out"));
  // Only its hash shows that an angle was raised.
  EXPECT_TRUE(ends(2, "sed -i '2s/,[^,]*$/,89/' r/components.csv && snmf verify r", "has been edited"));
}

TEST_F(EditedClaims, TheSolutionItselfNudgedIsNoRival) {
  write("x.npy", npy_bytes(with_noise(blocks({3, 2}, {5, 10}), 0.05, 1)));
  ASSERT_TRUE(ends(0, "snmf factorize x.npy --rank 2 --restarts 4 --out r"));
  ASSERT_TRUE(ends(0, "rm -f r/.snmf.json r/*certificate.json r/*.csv"));
  Matrix nudged = array("r/W.npy");
  nudged(0, 0) += 0.0015;
  nudged(9, 0) += 0.0015;
  write("r/witness_W.npy", npy_bytes(nudged));
  write("r/witness_H.npy", text("r/H.npy"));
  Json summary = json("r/summary.json");
  summary.update({{"verdict", "not_unique"}, {"verdict_scope", "within_noise"}});
  write("r/summary.json", summary.dump());
  EXPECT_TRUE(ends(2, "snmf verify r", "it is no rival"));
}

TEST_F(EditedClaims, ACertificateAndAWitnessNeverBothHold) {
  // The rows are so alike that this mixing keeps their sparseness to four digits.
  const Matrix w = matrix({{2, 1}, {1, 2}, {1, 1}});
  const Matrix h = matrix({{1, 1.02, 3, 4}, {1.02, 1, 3, 4}});
  certify_into("r", w, h, "--fixed h --restarts 0");
  ASSERT_EQ(json("r/summary.json")["verdict"], "unique");
  write("r/witness_W.npy", npy_bytes(matrix({{3, 0}, {0, 3}, {1, 1}})));
  write("r/witness_H.npy", npy_bytes(reference::product(times(even_mixing(2, 1, 1), 1.0 / 3), h)));
  EXPECT_THAT(after_setting("summary.json", "/polished", false).err,
              HasSubstr("both a proof of uniqueness and a second solution"));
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
