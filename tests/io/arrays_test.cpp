// Stacks, variables, IDX, HDF5 and MATLAB.
#include <numeric>

#include "host/core/files.hpp"
#include "host/io/arrays/array.hpp"
#include "tests/fuzz/read_bytes.hpp"
#include "tests/io/read.hpp"
#include "tests/reference/reference.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/npy_file.hpp"
#include "tests/support/scratch.hpp"

#ifdef SNMF_HAS_HDF5
#include <hdf5.h>
#endif

namespace snmf::test {
namespace {

using namespace std::string_literals;
using Arrays = InScratch;

/// Two images, 2 high and 3 wide, that count up row by row.
Matrix two_images() { return matrix({{1, 4, 2, 5, 3, 6}, {7, 10, 8, 11, 9, 12}}).transposed(); }

std::string counting_bytes() { return bytes_of<std::uint8_t>({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}); }

TEST_F(Arrays, AStackIsASetOfImagesInEveryFormat) {
  const std::string fortran = bytes_of<float>({1, 7, 4, 10, 2, 8, 5, 11, 3, 9, 6, 12});
  for (const auto& [name, file] :
       {std::pair("a.npy", npy_file("'|u1'", "(2, 2, 3)", counting_bytes())),
        std::pair("b.npy", npy_file("'|u1'", "(2, 2, 3, 1)", counting_bytes())),
        std::pair("c.npy", npy_file("'<f4'", "(2, 2, 3)", fortran, true)),
        std::pair("images-idx3-ubyte", "\0\0\x08\3\0\0\0\2\0\0\0\2\0\0\0\3"s + counting_bytes())}) {
    for (const Storage keep : {Storage::kInMemory, Storage::kOnDisk})
      EXPECT_TRUE(all_near(read(write(name, file), {}, keep), two_images(), 0)) << name;
    EXPECT_EQ(open_input(folder / name).images, (ImageLayout{{2, 3}}));
  }
}

TEST_F(Arrays, ClaimsPastTheLimitsAreRefusedAtOnce) {
  EXPECT_TRUE(is_refused([&] { open_input(write("a.idx", "\0\0\x08\2\x7f\xff\xff\xff\x7f\xff\xff\xff"s)); },
                         "the limit is 10^12"));
  EXPECT_TRUE(is_refused([&] { open_input(write("a.idx", "\0\0\x08\2\0\1\0\0\0\1\0\0"s)); }, "truncated"));
  EXPECT_TRUE(is_refused([&] { open_input(write("a.xlsx", "PK")); }, "save a table as CSV"));
}

TEST_F(Arrays, AStackIsFlattenedInTheOrderAndTheColoursThatAreWanted) {
  const fs::path grey = write("a.npy", npy_file("'|u1'", "(2, 2, 3)", counting_bytes()));
  const Matrix as_stored = matrix({{1, 2, 3, 4, 5, 6}, {7, 8, 9, 10, 11, 12}}).transposed();
  EXPECT_TRUE(all_near(read(grey, {.images = {.is_row_major = true}}), as_stored, 0));
  const fs::path colour = write("b.npy", npy_file("'|u1'", "(2, 2, 1, 3)", counting_bytes()));
  EXPECT_TRUE(all_near(read(colour, {.images = {.is_rgb = true, .is_row_major = true}}), as_stored, 0));
  EXPECT_TRUE(all_near(read(colour, {.images = {.is_rgb = true}}), two_images(), 0));
  EXPECT_TRUE(all_near(read(colour), matrix({{2, 8}, {5, 11}}), 0));
}

#ifdef SNMF_HAS_HDF5
TEST_F(Arrays, Hdf5DatasetsAreListedAndRead) {
  const hid_t file = H5Fcreate((folder / "a.h5").c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  H5Gclose(H5Gcreate2(file, "g", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  const auto add = [&](const char* name, const std::vector<hsize_t>& sizes, hid_t creation) {
    const hid_t space = H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr);
    const hid_t dataset = H5Dcreate2(file, name, H5T_STD_I32BE, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    if (sizes[0] == 2)
      H5Dwrite(dataset, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, counting_bytes().data());
    H5Dclose(dataset);
    H5Sclose(space);
  };
  const hid_t external = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_external(external, "other.bin", 0, 100);
  add("g/faces", {2, 2, 3}, H5P_DEFAULT);
  add("huge", {1'000'000'000'000, 3}, H5P_DEFAULT);
  add("hollow", {100'000, 100'000}, H5P_DEFAULT);
  add("elsewhere", {5, 5}, external);
  H5Pclose(external);
  H5Fclose(file);
  const auto named = [&](const char* name) { return read(folder / "a.h5", {name, {}, {}}); };
  EXPECT_TRUE(all_near(named("/g/faces"), two_images(), 0));
  EXPECT_TRUE(is_refused([&] { read(folder / "a.h5"); }, "\"g/faces\": 2 x 2 x 3"));
  EXPECT_TRUE(is_refused([&] { named("huge"); }, "claims 1000000000000"));
  EXPECT_TRUE(is_refused([&] { named("hollow"); }, "past the limit"));
  EXPECT_TRUE(is_refused([&] { named("elsewhere"); }, "stored in other files"));
}

TEST_F(Arrays, AVersionFourSparseMatrixHasItsOwnShape) {
  // Rows, columns and values from 1, and then the size.
  const std::string file =
      bytes_of<std::int32_t>({2, 3, 3, 0, 2}) + "X\0"s + bytes_of<double>({1, 2, 2, 1, 4, 4, 5, 7, 0});
  EXPECT_TRUE(all_near(read(write("a.mat", file)), matrix({{5, 0, 0, 0}, {0, 0, 0, 7}}), 0));
}

using RealMatlab = InScratch;

TEST_F(RealMatlab, FilesReadToTheirListedSums) {
  SNMF_NEED_DATA("formats");
  const auto named = [](const std::string& file, const char* name) {
    return read(data_path("formats") / file, {name, {}, {}});
  };
  for (const auto& [file, name, shape, sum] :
       std::initializer_list<std::tuple<const char*, const char*, Shape, double>>{
           {"npz/deflated.npz", "arr_0", {3, 4}, 105},
           {"npz/stored_two_arrays.npz", "V", {3, 4}, 105},
           {"npz/stored_two_arrays.npz", "labels", {4, 1}, 6},
           {"mat/test3dmatrix_7.4_GLNX86.mat", "test3dmatrix", {6, 4}, 300},
           {"mat/testmatrix_4.2c_SOL2.mat", "testmatrix", {3, 5}, 20},
           {"mat/testmatrix_6.1_SOL2.mat", "testmatrix", {3, 5}, 20},
           {"mat/testmatrix_6.5.1_GLNX86.mat", "testmatrix", {3, 5}, 20},
           {"mat/testmatrix_7.4_GLNX86.mat", "testmatrix", {3, 5}, 20},
           {"mat/testmulti_7.4_GLNX86.mat", "a", {3, 5}, 20},
           {"mat/testmulti_7.4_GLNX86.mat", "theta", {1, 9}, 28.2743338823},
           {"mat/testsparse_7.4_GLNX86.mat", "testsparse", {3, 5}, 20},
           {"mat/testhdf5_7.4_GLNX86.mat", "testdouble", {1, 9}, 28.2743338823},
           {"mat/v73_partial.mat", "var1", {128, 128}, 8144.98657283},
           {"mat/v73_partial.mat", "var2", {128, 128}, 8232.01625716},
           {"../cbcl/CBCL.mat", "X", {361, 2429}, 441484.26171875}}) {
    const Matrix x = named(file, name);
    EXPECT_EQ(x.shape(), shape) << file;
    EXPECT_NEAR(std::reduce(x.values().begin(), x.values().end()), sum, 1e-7) << file;
  }
  EXPECT_TRUE(all_near(named("mat/v73_array.mat", "a2x2"), matrix({{1, 3}, {4, 2}}), 0));
  EXPECT_TRUE(
      all_near(named("mat/v73_sparse.mat", "sparse_random"), matrix({{0, 6, 0}, {8, 0, 1}, {0, 0, 9}}), 0));
  EXPECT_TRUE(all_near(named("../swimmer/Swimmer.mat", "X"), read(data_path("swimmer/swimmer.npy")), 0));
  EXPECT_THROW(read(data_path("formats/mat/testmulti_7.4_GLNX86.mat")), SeveralVariables);
}

TEST_F(RealMatlab, ACutFileIsRefused) {
  SNMF_NEED_DATA("formats");
  for (const char* name :
       {"testmatrix_4.2c_SOL2", "testmatrix_6.1_SOL2", "testmatrix_7.4_GLNX86", "testhdf5_7.4_GLNX86"}) {
    const std::string whole = read_file(data_path("formats/mat/"s + name + ".mat"));
    EXPECT_THROW(read(write("a.mat", whole.substr(0, whole.size() - 16))), InputError) << name;
  }
}
#endif

TEST(RealImages, AFolderResizedGivesThePublishedMatrix) {
  SNMF_NEED_DATA("yaleb");
  const Input input = open_input(data_path("yaleb/yaleB11"), {.images = {Shape{96, 84}}});
  EXPECT_EQ(input.reading.left_out.size(), 5);
  std::ifstream names(data_path("yaleb/names.txt"));
  Index column = 0;
  for (std::string line; std::getline(names, line) && !line.ends_with(input.labels.columns[7]);) ++column;
  const LoadedMatrix all = open_input(data_path("yaleb/yaleb_96x84.npy")).load();
  ASSERT_LT(column, all.shape().columns);
  EXPECT_TRUE(all_near(Matrix(input.load().view().block(0, 7, {8064, 1})),
                       Matrix(all.view().block(0, column, {8064, 1})), 0));
}

TEST_F(Arrays, WhatFuzzingFoundIsReadOrRefused) {
  int files = 0;
  for (const auto& entry : fs::directory_iterator(SNMF_FUZZ_CORPUS)) {
    EXPECT_NO_THROW(read_or_refuse(read_file(entry), folder)) << entry;
    ++files;
  }
  EXPECT_GT(files, 5);
}

}  // namespace
}  // namespace snmf::test
