// Folders and archives of images.
#include <fmt/format.h>

#include <random>

#include "host/core/files.hpp"
#include "host/io/input.hpp"
#include "tests/io/read.hpp"
#include "tests/support/archive_file.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/scratch.hpp"

namespace snmf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using ImageSets = InScratch;

std::string pixel(int value) { return fmt::format("P2 1 1 255 {}", value); }

TEST_F(ImageSets, AnArchiveIsReadAsItsFolderIs) {
  const Members members{{"s10/1.pgm", pixel(4)},
                        {"s1/11.pgm", pixel(2)},
                        {"README", "text"},
                        {"s1/2.pgm", pixel(1)},
                        {"s1 b.pgm", pixel(3)},
                        {"s1/._2.pgm", "a fork"},
                        {"fit/basis.png", "a result"},
                        {"fit/.snmf.json", R"({"files": ["basis.png"]})"}};
  for (const auto& [name, bytes] : members) write("set/" + name, bytes);
  for (const std::string name : {"set", "a.zip", "a.tar", "a.tar.gz", "a.tar.bz2", "a.tar.xz", "download"}) {
    const fs::path path = name == "set" ? folder / name : write_archive(folder / name, members);
    EXPECT_TRUE(all_near(read(path), matrix({{1, 2, 3, 4}}), 0)) << name;
    EXPECT_THAT(open_input(path).labels.columns,
                ElementsAre("s1/2.pgm", "s1/11.pgm", "s1 b.pgm", "s10/1.pgm"));
    EXPECT_THAT(open_input(path).reading.left_out, ElementsAre("README is no image"));
  }
}

TEST_F(ImageSets, AMembersNameIsNeverAPath) {
  write("outside.pgm", pixel(9));
  fs::create_directory(folder / "in");
  const fs::path path =
      write_archive(folder / "in/a.tar", {{"../outside.pgm", pixel(1)},
                                          {"./b.pgm", pixel(5)},
                                          {"b.pgm", pixel(2)},
                                          {"link.pgm", "->" + (folder / "outside.pgm").string()}});
  EXPECT_TRUE(is_refused([&] { read(path); }, "link.pgm is a link"));
  EXPECT_TRUE(all_near(read(path, {.images = {.skips_unreadable = true}}), matrix({{1, 2}}), 0));
  EXPECT_EQ(read_file(folder / "outside.pgm"), pixel(9));
}

TEST_F(ImageSets, AHardLinkIsTheMemberThatItNames) {
  const fs::path path = write_archive(folder / "a.tar.gz", {{"d.pgm", pixel(4)},
                                                            {"a.pgm", "=>d.pgm"},
                                                            {"store", pixel(7)},
                                                            {"b.pgm", "=>store"},
                                                            {"c.pgm", "=>a.pgm"},
                                                            {"d.pgm", pixel(9)}});
  EXPECT_TRUE(all_near(read(path), matrix({{4, 7, 4, 9}}), 0));
  write("outside.pgm", pixel(9));
  write_archive(path, {{"a.pgm", pixel(4)}, {"b.pgm", "=>" + (folder / "outside.pgm").string()}});
  EXPECT_TRUE(is_refused([&] { read(path); }, "b.pgm is a link"));
}

TEST_F(ImageSets, ImagesThatAreNotChosenNeedNotBeReadable) {
  write("1.pgm", "damaged");
  write("2.pgm", pixel(2));
  write("3.pgm", "P2 2 1 255 1 1");
  write("4.pgm", pixel(4));
  const Input input = open_input(folder, {.choices = {.columns = {.drop = "1.pgm,3"}}});
  EXPECT_TRUE(all_near(Matrix(input.load().view()), matrix({{2, 4}}), 0));
  EXPECT_THAT(input.reading.left_out, ElementsAre("column 1 \"1.pgm\"", "column 3 \"3.pgm\""));
}

TEST_F(ImageSets, EveryBadFileIsNamedAtOnceOrSkippedAndListed) {
  Members members;
  for (int i = 0; i < 100; ++i) members.emplace_back(fmt::format("{}.pgm", i), pixel(i));
  members[0].second = "";
  members[98].second = "P2 1 1 255 x";
  for (const auto& [name, bytes] : members) write("set/" + name, bytes);
  for (const fs::path& path : {folder / "set", write_archive(folder / "a.zip", members)}) {
    for (const char* said : {"2 of 100", "--skip-unreadable", "\n  0.pgm is empty\n  98.pgm has no value"})
      EXPECT_TRUE(is_refused([&] { read(path); }, said));
    const Input input = open_input(path, {.images = {.skips_unreadable = true}});
    EXPECT_THAT(input.reading.left_out, ElementsAre("0.pgm is empty", HasSubstr("98.pgm")));
    EXPECT_EQ(input.labels.columns.back(), "99.pgm");
    EXPECT_EQ(input.load().view()(0, 97), 99);
  }
}

TEST_F(ImageSets, DamageToAnArchiveIsNeverAWrongPixel) {
  std::mt19937 random(1);
  std::string pixels(3000, '\0');
  std::ranges::generate(pixels, random);
  for (const char* name : {"a.zip", "a.tar.gz", "a.tar.xz"}) {
    const Members members{{"a.pgm", "P5 50 60 255\n" + pixels}};
    const std::string whole = read_file(write_archive(folder / name, members));
    std::string damaged = whole;
    damaged[1500] ^= 4;
    EXPECT_TRUE(is_refused([&] { read(write(name, damaged)); }, "damaged")) << name;
    EXPECT_TRUE(is_refused([&] { read(write(name, whole.substr(0, 1500))); }, "truncated")) << name;
  }
}

TEST_F(ImageSets, ATarArchiveMustEndAsItShould) {
  const std::string whole = read_file(
      write_archive(folder / "a.tar", {{"a.pgm", pixel(1)}, {"b.pgm", pixel(2)}, {"c.pgm", pixel(3)}}));
  const std::size_t second = whole.find("b.pgm");
  EXPECT_TRUE(is_refused([&] { read(write("a.tar", whole.substr(0, second))); }, "truncated"));
  EXPECT_TRUE(is_refused([&] { read(write("a.tar", std::string(whole).replace(second, 1024, 1024, '\0'))); },
                         "zeros"));
}

TEST_F(ImageSets, TheLimitsHoldInsideAnArchive) {
  const std::string flat = "P5 3000 2000 255\n" + std::string(6'000'000, '\0');
  Members members;
  for (int i = 0; i < 12; ++i) members.emplace_back(fmt::format("{}.pgm", i), flat);
  for (const char* name : {"a.zip", "a.tar.gz"})
    EXPECT_TRUE(is_refused([&] { open_input(write_archive(folder / name, members)); }, "past the limit"))
        << name;
  EXPECT_TRUE(is_refused(
      [&] {
        open_input(write_archive(folder / "a.zip", {{"t.csv", "1,2"}}));
      },
      "unpack it"));
}

}  // namespace
}  // namespace snmf::test
