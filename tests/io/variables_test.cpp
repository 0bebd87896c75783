// Files with several variables, single-cell counts, and what a file says about its own numbers.

#include "host/core/files.hpp"
#include "host/io/arrays/array.hpp"
#include "host/io/arrays/npy.hpp"
#include "tests/support/archive_file.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/npy_file.hpp"
#include "tests/support/scratch.hpp"

#ifdef SNMF_HAS_HDF5
#include <hdf5.h>
#include <matio.h>
#endif

namespace snmf::test {
namespace {

using namespace std::string_literals;
using testing::Contains;
using testing::ElementsAre;

class Variables : public InScratch {
 protected:
  [[nodiscard]] Input open(const std::string& name, std::optional<std::string> variable = {}) const {
    return open_input(folder / name, {std::move(variable), {}, {}});
  }
  [[nodiscard]] Matrix read(const std::string& name, std::optional<std::string> variable = {}) const {
    return Matrix(as_dense(open(name, std::move(variable))).load().view());
  }

  void write_npz(const std::string& name, const std::map<std::string, std::string>& members) const {
    Members arrays;
    for (const auto& [member, bytes] : members) arrays.emplace_back(member + ".npy", bytes);
    write_archive(folder / name, arrays, "zip:compression=store");
  }
};

TEST_F(Variables, AWrongChecksumIsFoundAtAnyLengthAndNoOtherArrayIsTaken) {
  const std::size_t header = npy_file("'|u1'", "(1, 65000)", "").size();
  for (const std::size_t bytes : {40'000, 65'536, 65'537, 131'072}) {
    const std::string member =
        npy_file("'|u1'", "(1, " + std::to_string(bytes - header) + ")", std::string(bytes - header, 'a'));
    write_npz("a.npz", {{"X", member}});
    EXPECT_THAT(open("a.npz").reading.notes, Contains("variable \"X\""));
    write_npz("a.npz", {{"X", member}, {"y", npy_bytes(matrix({{1, 2}}))}});
    std::string file = read_file(folder / "a.npz");
    file[file.find("aaaa")] = 'b';
    write("a.npz", file);
    EXPECT_TRUE(is_refused([&] { static_cast<void>(read("a.npz", "X")); }, "checksum")) << bytes;
    EXPECT_TRUE(is_refused([&] { static_cast<void>(read("a.npz")); }, "--variable")) << bytes;
  }
}

TEST_F(Variables, ScipysCoordinatesMayBeOneArray) {
  write_npz("a.npz", {{"format", npy_file("'|S3'", "()", "coo")},
                      {"shape", npy_bytes(as_column({2, 3}), true)},
                      {"data", npy_bytes(as_column({5, 7}), true)},
                      {"coords", npy_bytes(matrix({{0, 1}, {2, 0}}))}});
  EXPECT_TRUE(all_near(read("a.npz"), matrix({{0, 0, 5}, {7, 0, 0}}), 0));
}

TEST_F(Variables, ATenXFolderStaysSparseAndHasItsLabels) {
  const std::string banner = "%%MatrixMarket matrix coordinate integer general\n";
  write("a/GSM1_matrix.mtx", banner + "3 2 4\n1 1 1\n3 1 2\n1 2 3\n3 2 6\n");
  write("a/GSM1_features.tsv",
        "E1\tTP53\tGene Expression\nE2\tTP53\tGene Expression\nE3\tE3\tGene Expression\n");
  write("a/GSM1_barcodes.tsv", "AA-1\r\nCC-1\r\n");
  EXPECT_EQ(open("a").nonzeros, 4);
  EXPECT_THAT(open("a").labels.rows,
              ElementsAre(label_of({"E1", "TP53"}), label_of({"E2", "TP53"}), label_of({"E3", "E3"})));
  EXPECT_THAT(open("a").labels.columns, ElementsAre("AA-1", "CC-1"));

  write("a/GSM1_barcodes.tsv", "GG-1\n");
  EXPECT_TRUE(is_refused([&] { static_cast<void>(open("a")); }, "barcodes.tsv does not have the 2 lines"));
}

TEST_F(Variables, WhatIsNoTableIsToldSo) {
  write("a.json", "[[1.5, 2.5, 3.5], [4.5, 5.5, 6.5]]");
  write("a.bin", "name" + std::string(100, '\0') + "1 2 3");
  for (const char* name : {"a.json", "a.bin"})
    EXPECT_TRUE(is_refused([&] { static_cast<void>(open(name)); }, "a format that snmf does not read"));
}

#ifdef SNMF_HAS_HDF5
class Hdf5Writer {
 public:
  explicit Hdf5Writer(const fs::path& path)
      : file_(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)) {
    H5Pset_create_intermediate_group(links_, 1);
    H5Tset_size(text_, H5T_VARIABLE);
  }
  ~Hdf5Writer() { H5Pclose(links_), H5Tclose(text_), H5Fclose(file_); }
  Hdf5Writer(const Hdf5Writer&) = delete;
  Hdf5Writer& operator=(const Hdf5Writer&) = delete;

  void numbers(const char* name, const std::vector<hsize_t>& sizes, const Vector& values,
               hid_t stored) const {
    dataset(name, sizes, stored, H5T_NATIVE_DOUBLE, values.data());
  }
  void strings(const char* name, const std::vector<const char*>& texts) const {
    dataset(name, {texts.size()}, text_, text_, texts.data());
  }
  void attribute(const char* object, const char* name, const Vector& values) const {
    attribute(object, name, values.size(), H5T_NATIVE_DOUBLE, values.data());
  }
  void text_attribute(const char* object, const char* name, const char* text) const {
    attribute(object, name, 1, text_, &text);
  }

 private:
  void dataset(const char* name, const std::vector<hsize_t>& sizes, hid_t stored, hid_t type,
               const void* values) const {
    const hid_t space = H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr);
    const hid_t id = H5Dcreate2(file_, name, stored, space, links_, H5P_DEFAULT, H5P_DEFAULT);
    H5Dwrite(id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    H5Dclose(id), H5Sclose(space);
  }
  void attribute(const char* object, const char* name, hsize_t count, hid_t type, const void* values) const {
    const hid_t owner = H5Oopen(file_, object, H5P_DEFAULT);
    const hid_t space = H5Screate_simple(1, &count, nullptr);
    const hid_t id = H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    H5Awrite(id, type, values);
    H5Aclose(id), H5Sclose(space), H5Oclose(owner);
  }

  hid_t file_;
  hid_t links_ = H5Pcreate(H5P_LINK_CREATE);
  hid_t text_ = H5Tcopy(H5T_C_S1);
};

TEST_F(Variables, FillValuesAreMissingAndPackedNumbersAreScaled) {
  {
    const Hdf5Writer file(folder / "a.nc");
    file.numbers("packed", {1, 3}, {4, 255, 8}, H5T_STD_U8LE);
    file.attribute("packed", "_FillValue", {255});
    file.attribute("packed", "scale_factor", {0.5});
    file.attribute("packed", "add_offset", {10});
    file.numbers("single", {1, 2}, {1e20, 3}, H5T_IEEE_F32LE);
    file.attribute("single", "missing_value", {1e20});
  }
  EXPECT_THAT(read("a.nc", "packed").values(), ElementsAre(12, testing::IsNan(), 14));
  EXPECT_THAT(read("a.nc", "single").values(), ElementsAre(testing::IsNan(), 3));
}

TEST_F(Variables, AnnDataIsTurnedSoThatCellsAreSamples) {
  {
    const Hdf5Writer file(folder / "a.h5ad");
    file.numbers("X/data", {3}, {5, 6, 7}, H5T_IEEE_F32LE);
    file.numbers("X/indices", {3}, {0, 2, 1}, H5T_STD_I32LE);
    file.numbers("X/indptr", {3}, {0, 2, 3}, H5T_STD_I32LE);
    file.text_attribute("X", "encoding-type", "csr_matrix");
    file.attribute("X", "shape", {2, 3});
    file.numbers("layers/counts", {2, 3}, {1, 2, 3, 4, 5, 6}, H5T_STD_I32LE);
    file.numbers("raw/X", {2, 1}, {8, 9}, H5T_IEEE_F32LE);
    file.strings("obs/barcode", {"AA", "CC"});
    file.text_attribute("obs", "_index", "barcode");
    file.strings("var/_index", {"a", "b", "c"});
    file.strings("raw/var/_index", {"z"});
  }
  EXPECT_TRUE(all_near(read("a.h5ad"), matrix({{5, 0}, {0, 7}, {6, 0}}), 0));
  EXPECT_EQ(open("a.h5ad").nonzeros, 3);
  EXPECT_THAT(open("a.h5ad").labels.rows, ElementsAre("a", "b", "c"));
  EXPECT_THAT(open("a.h5ad").labels.columns, ElementsAre("AA", "CC"));
  EXPECT_TRUE(all_near(read("a.h5ad", "layers/counts"), matrix({{1, 4}, {2, 5}, {3, 6}}), 0));
  EXPECT_THAT(open("a.h5ad", "raw/X").labels.rows, ElementsAre("z"));
}

TEST_F(Variables, MatlabsStructuresAreOpenedAndItsCellsOfNumbersAreAskedAbout) {
  Vector values{1, 2, 3, 4, 5, 6};
  std::array<std::size_t, 2> sizes{2, 3};
  std::array<std::size_t, 2> one{1, 1};
  const auto numbers = [&](const char* name, std::array<std::size_t, 2>& shape) {
    return Mat_VarCreate(name, MAT_C_DOUBLE, MAT_T_DOUBLE, 2, shape.data(), values.data(), 0);
  };
  for (const mat_ft version : {MAT_FT_MAT5, MAT_FT_MAT73}) {
    const auto save = [&](std::initializer_list<matvar_t*> variables) {
      mat_t* const file = Mat_CreateVer((folder / "a.mat").c_str(), nullptr, version);
      for (matvar_t* const variable : variables)
        Mat_VarWrite(file, variable, MAT_COMPRESSION_NONE), Mat_VarFree(variable);
      Mat_Close(file);
    };
    std::array fields{"X", "version"};
    matvar_t* const data = Mat_VarCreateStruct("data", 2, one.data(), fields.data(), 2);
    Mat_VarSetStructFieldByIndex(data, 0, 0, numbers(nullptr, sizes));
    Mat_VarSetStructFieldByIndex(data, 1, 0, numbers(nullptr, one));
    save({data});
    EXPECT_TRUE(all_near(read("a.mat"), matrix({{1, 3, 5}, {2, 4, 6}}), 0));
    EXPECT_THAT(open("a.mat").reading.notes, Contains("variable \"data.X\""));

    matvar_t* const cells = Mat_VarCreate("runs", MAT_C_CELL, MAT_T_CELL, 2, one.data(), nullptr, 0);
    Mat_VarSetCell(cells, 0, numbers(nullptr, sizes));
    save({cells, numbers("wavelengths", sizes)});
    EXPECT_TRUE(
        is_refused([&] { static_cast<void>(open("a.mat")); }, "cannot be opened, which may be the data"));
  }
}

TEST_F(Variables, AVersionFourSparseMatrixWithAnImaginaryPartIsRefused) {
  write("a.mat",
        bytes_of<std::int32_t>({2, 2, 4, 0, 2}) + "X\0"s + bytes_of<double>({1, 2, 1, 4, 5, 0, 1, 0}));
  EXPECT_TRUE(is_refused([&] { static_cast<void>(open("a.mat")); }, "complex numbers"));
}

TEST(RealCells, TheFolderAndTheFileOfTenXGiveTheSameCounts) {
  SNMF_NEED_DATA("single_cell");
  const Input folder = open_input(data_path("single_cell/filtered_feature_bc_matrix"));
  const Input file = open_input(data_path("single_cell/filtered_feature_bc_matrix.h5"));
  const Matrix counts = file.load().data().sparse()->dense();
  EXPECT_EQ(counts.shape(), (Shape{507, 1107}));
  EXPECT_EQ(std::reduce(counts.values().begin(), counts.values().end()), 41549);
  EXPECT_TRUE(all_near(folder.load().data().sparse()->dense(), counts, 0));
  EXPECT_EQ(file.labels.rows.size(), 507);
  EXPECT_EQ(folder.labels.rows, file.labels.rows);
  EXPECT_EQ(folder.labels.columns, file.labels.columns);
}
#endif

}  // namespace
}  // namespace snmf::test
