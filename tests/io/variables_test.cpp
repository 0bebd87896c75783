// Files with several variables, single-cell counts, and what a file says about its own numbers.

#include <fmt/format.h>

#include "host/core/files.hpp"
#include "host/io/arrays/array.hpp"
#include "host/io/arrays/lzf.hpp"
#include "host/io/arrays/npy.hpp"
#include "tests/support/archive_file.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/npy_file.hpp"
#include "tests/support/scratch.hpp"

#ifdef SNMF_HAS_HDF5
#include <matio.h>
#include <sys/file.h>
#include <zlib.h>

#include "tests/io/hdf5_writer.hpp"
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

TEST_F(Variables, RepeatedBooleansAreOne) {
  write_npz("a.npz", {{"format", npy_file("'|S3'", "()", "coo")},
                      {"shape", npy_bytes(as_column({1, 2}), true)},
                      {"data", npy_file("'|b1'", "(2,)", "\1\1")},
                      {"coords", npy_bytes(matrix({{0, 0}, {1, 1}}))}});
  EXPECT_TRUE(all_near(read("a.npz"), matrix({{0, 1}}), 0));
}

TEST(Lzf, RepeatsEarlierBytesAndRefusesDamage) {
  EXPECT_EQ(unpack_lzf("\1ab\x40\1\0c\xe0\1\0"s), "ababab" + std::string(11, 'c'));
  for (const std::string& damaged : {"\2ab"s, "\1ab\x40\2"s, "\1ab\xe0\1"s})
    EXPECT_EQ(unpack_lzf(damaged), "");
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

TEST_F(Variables, NetcdfsDefaultFillValidRangeAndSignAreApplied) {
  const auto save = [&](const char* name, bool is_netcdf) {
    const Hdf5Writer file(folder / name);
    if (is_netcdf) file.text_attribute("/", "_NCProperties", "version=2");
    file.numbers("unwritten", {1, 2}, {9.969209968386869e36, 3}, H5T_IEEE_F32LE);
    file.numbers("bytes", {1, 2}, {255, 3}, H5T_STD_U8LE);
    file.numbers("ranged", {1, 3}, {1, 32767, 65533}, H5T_STD_U16LE);
    file.attribute("ranged", "valid_range", {2, 32767}, H5T_STD_U16LE);
    file.numbers("unsigned", {1, 3}, {-56, -1, -2}, H5T_STD_I8LE);
    file.text_attribute("unsigned", "_Unsigned", "true");
    file.attribute("unsigned", "_FillValue", {-1}, H5T_STD_I8LE);
    file.attribute("unsigned", "valid_max", {-3}, H5T_STD_I8LE);
    file.numbers("kelvin", {1, 2}, {-20, 300}, H5T_STD_I16LE);
    file.attribute("kelvin", "add_offset", {280});
    file.attribute("kelvin", "valid_range", {150, 400});
  };
  save("a.nc", true);
  save("a.h5", false);
  using testing::IsNan;
  EXPECT_THAT(read("a.nc", "unwritten").values(), ElementsAre(IsNan(), 3));
  EXPECT_GT(read("a.h5", "unwritten")(0, 0), 9e36);
  EXPECT_THAT(read("a.nc", "bytes").values(), ElementsAre(255, 3));
  EXPECT_THAT(read("a.nc", "ranged").values(), ElementsAre(IsNan(), 32767, IsNan()));
  EXPECT_THAT(read("a.nc", "unsigned").values(), ElementsAre(200, IsNan(), IsNan()));
  EXPECT_THAT(read("a.nc", "kelvin").values(), ElementsAre(260, IsNan()));
}

TEST_F(Variables, LinksAreFollowedWithinAFileOnly) {
  Hdf5Writer(folder / "other.h5").numbers("data", {1, 1}, {9}, H5T_STD_U8LE);
  {
    const Hdf5Writer file(folder / "a.h5");
    file.numbers("entry/raw/data", {1, 2}, {5, 6}, H5T_STD_U8LE);
    for (const auto& [name, target] :
         {std::pair("X", "/entry/raw/data"), {"raw", "entry/raw"}, {"loop", "loop"}, {"indirect", "outside"}})
      H5Lcreate_soft(target, file.id(), name, H5P_DEFAULT, H5P_DEFAULT);
    H5Lcreate_external((folder / "other.h5").c_str(), "data", file.id(), "outside", H5P_DEFAULT, H5P_DEFAULT);
  }
  EXPECT_TRUE(all_near(read("a.h5"), matrix({{5, 6}}), 0));
  for (const char* name : {"X", "/raw/data"}) EXPECT_TRUE(all_near(read("a.h5", name), matrix({{5, 6}}), 0));
  for (const char* name : {"outside", "indirect"})
    EXPECT_TRUE(is_refused([&] { static_cast<void>(open("a.h5", name)); }, "a link to another file"));
  EXPECT_TRUE(is_refused([&] { static_cast<void>(open("a.h5", "loop")); }, "has no array"));
}

TEST_F(Variables, AChunkThatH5pyPackedWithLzfIsRead) {
  // HDF5 writes nothing under a filter that only unpacks, so the file gets LZF's number afterwards.
  constexpr std::uint16_t kUnknown = 32123;
  constexpr std::uint16_t kLzf = 32000;
  {
    const Hdf5Writer file(folder / "a.h5");
    const std::array<hsize_t, 2> sizes{2, 3};
    const std::array<hsize_t, 2> corner{};
    const hid_t space = H5Screate_simple(2, sizes.data(), nullptr);
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 2, sizes.data());
    H5Pset_filter(creation, kUnknown, H5Z_FLAG_OPTIONAL, 0, nullptr);
    const hid_t dataset = H5Dcreate2(file.id(), "X", H5T_STD_U8LE, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    ASSERT_GE(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, corner.data(), 5, "\1\7\5\x40\1"), 0);
    H5Dclose(dataset);
    H5Pclose(creation);
    H5Sclose(space);
  }
  std::string bytes = read_file(folder / "a.h5");
  const std::size_t filter = bytes.find(bytes_of<std::uint16_t>({kUnknown, 0, H5Z_FLAG_OPTIONAL}));
  EXPECT_TRUE(is_refused([&] { static_cast<void>(read("a.h5")); }, "a filter that HDF5 lacks"));
  write("a.h5", bytes.replace(filter, sizeof kLzf, bytes_of<std::uint16_t>({kLzf})));
  EXPECT_TRUE(all_near(read("a.h5"), matrix({{7, 5, 7}, {5, 7, 5}}), 0));
}

TEST_F(Variables, AnnDatasLabelsAreFoundHoweverTheyAreStored) {
  const auto labels_after = [&](const std::function<void(const Hdf5Writer&)>& add_genes) {
    {
      const Hdf5Writer file(folder / "a.h5ad");
      file.numbers("X", {1, 3}, {1, 2, 3}, H5T_IEEE_F32LE);
      file.strings("obs/_index", {"AA"});
      add_genes(file);
    }
    return open("a.h5ad").labels.rows;
  };
  for (const auto& [codes, categories] : {std::pair("var/symbol/codes", "var/symbol/categories"),
                                          {"var/symbol/codes", "var/symbol/categories/values"},
                                          {"var/symbol", "var/__categories/symbol"}}) {
    const auto categorical = [codes = codes, categories = categories](const Hdf5Writer& file) {
      file.numbers(codes, {3}, {3, 0, 1}, H5T_STD_I8LE);
      file.strings(categories, {"a", "b", "unused", "c"});
      file.text_attribute("var", "_index", "symbol");
    };
    EXPECT_THAT(labels_after(categorical), ElementsAre("c", "a", "b")) << categories;
  }
  const auto numbered = [](const Hdf5Writer& file) {
    file.numbers("var/_index", {3}, {7157, 672, 9}, H5T_STD_I64LE);
  };
  EXPECT_THAT(labels_after(numbered), ElementsAre("7157", "672", "9"));
  const auto as_records = [](const Hdf5Writer& file) {
    const hid_t record = H5Tcreate(H5T_COMPOUND, 3);
    const hid_t text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, 2);
    H5Tinsert(record, "count", 0, H5T_STD_U8LE);
    H5Tinsert(record, "index", 1, text);
    file.dataset("var", {3}, record, record, "1c\0002a\0003b");
    H5Tclose(text);
    H5Tclose(record);
  };
  EXPECT_THAT(labels_after(as_records), ElementsAre("c", "a", "b"));
  const auto with_antibodies = [](const Hdf5Writer& file) {
    file.strings("var/_index", {"a", "CD3", "b"});
    file.numbers("var/feature_types/codes", {3}, {1, 0, 1}, H5T_STD_I8LE);
    file.strings("var/feature_types/categories", {"Antibody Capture", "Gene Expression"});
  };
  EXPECT_THAT(labels_after(with_antibodies), ElementsAre("a", "b"));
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

    char letter = 'g';
    matvar_t* const names = Mat_VarCreate("names", MAT_C_CELL, MAT_T_CELL, 2, one.data(), nullptr, 0);
    Mat_VarSetCell(names, 0, Mat_VarCreate(nullptr, MAT_C_CHAR, MAT_T_UINT8, 2, one.data(), &letter, 0));
    save({names, numbers("X", sizes)});
    EXPECT_EQ(open("a.mat").shape, (Shape{2, 3}));
  }
}

TEST_F(Variables, AMatlabTableMayBeTheDataButStringsAreNot) {
  const auto element = [](std::uint32_t type, const std::string& bytes) {
    return bytes_of<std::uint32_t>({type, static_cast<std::uint32_t>(bytes.size())}) + bytes +
           std::string((8 - bytes.size() % 8) % 8, '\0');
  };
  const auto variable = [&](std::uint32_t kind, const std::string& rest) {
    return element(MAT_T_MATRIX, element(MAT_T_UINT32, bytes_of<std::uint32_t>({kind, 0})) + rest);
  };
  const auto compressed = [](const std::string& bytes) {
    std::vector<Bytef> packed(1000);
    uLongf size = packed.size();
    compress(packed.data(), &size, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    packed.resize(size);
    return bytes_of<std::uint32_t>({MAT_T_COMPRESSED, static_cast<std::uint32_t>(size)}) + bytes_of(packed);
  };
  const auto object = [&](const char* kind) {
    return variable(MAT_C_OPAQUE, "\1\0\4\0data\1\0\4\0MCOS"s + element(MAT_T_INT8, kind));
  };
  const std::string start = fmt::format("{:124}", "MATLAB 5.0 MAT-file") + "\0\1IM"s +
                            variable(MAT_C_DOUBLE, element(MAT_T_INT32, bytes_of<std::int32_t>({1, 2})) +
                                                       element(MAT_T_INT8, "axis") +
                                                       element(MAT_T_DOUBLE, bytes_of<double>({400, 500})));
  for (const std::string& table : {object("table"), compressed(object("table"))}) {
    write("a.mat", start + table);
    EXPECT_TRUE(is_refused([&] { static_cast<void>(open("a.mat")); }, "\"data\": a cell array, a table"));
    EXPECT_TRUE(all_near(read("a.mat", "axis"), matrix({{400, 500}}), 0));
  }
  write("a.mat", start + compressed(object("string")));
  EXPECT_TRUE(all_near(read("a.mat"), matrix({{400, 500}}), 0));
}

TEST_F(Variables, VersionSevenThreeIsReadWhoeverWroteItAndNeedsNoLock) {
  const auto save = [&](const char* other_class) {
    {
      const Hdf5Writer file(folder / "a.mat", 512);
      file.numbers("X", {3, 2}, {1, 2, 3, 4, 5, 6}, H5T_IEEE_F64LE);
      file.text_attribute("X", "MATLAB_class", "double");
      file.numbers("other", {1, 6}, {3707764736, 2, 1, 1, 1, 1}, H5T_STD_U32LE);
      file.text_attribute("other", "MATLAB_class", other_class);
      file.numbers("#refs#/a", {1, 2}, {1, 2}, H5T_IEEE_F64LE);
    }
    std::fstream(folder / "a.mat", std::ios::in | std::ios::out) << "MATLAB 7.3 MAT-file";
  };
  save("table");
  EXPECT_TRUE(is_refused([&] { static_cast<void>(open("a.mat")); }, "which may be the data"));
  save("string");
  // With this held, HDF5 can get no lock, as on a file system that has none.
  const std::unique_ptr<FILE, int (*)(FILE*)> holder(std::fopen((folder / "a.mat").c_str(), "r"),
                                                     std::fclose);
  ASSERT_EQ(flock(fileno(holder.get()), LOCK_EX), 0);
  EXPECT_TRUE(all_near(read("a.mat"), matrix({{1, 3, 5}, {2, 4, 6}}), 0));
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
