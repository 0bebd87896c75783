#pragma once

#include <hdf5.h>

#include "tests/support/matrices.hpp"
#include "tests/support/scratch.hpp"

namespace snmf::test {

class Hdf5Writer {
 public:
  /// `preamble` is the number of bytes to leave free at the file's start.
  explicit Hdf5Writer(const fs::path& path, hsize_t preamble = 0) {
    const hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_userblock(creation, preamble);
    file_ = H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, H5P_DEFAULT);
    H5Pclose(creation);
    H5Pset_create_intermediate_group(links_, 1);
    H5Tset_size(text_, H5T_VARIABLE);
  }
  ~Hdf5Writer() { H5Pclose(links_), H5Tclose(text_), H5Fclose(file_); }
  Hdf5Writer(const Hdf5Writer&) = delete;
  Hdf5Writer& operator=(const Hdf5Writer&) = delete;

  [[nodiscard]] hid_t id() const { return file_; }

  void numbers(const char* name, const std::vector<hsize_t>& sizes, const Vector& values,
               hid_t stored) const {
    dataset(name, sizes, stored, H5T_NATIVE_DOUBLE, values.data());
  }
  void strings(const char* name, const std::vector<const char*>& texts) const {
    dataset(name, {texts.size()}, text_, text_, texts.data());
  }
  void attribute(const char* object, const char* name, const Vector& values,
                 hid_t stored = H5T_NATIVE_DOUBLE) const {
    attribute(object, name, values.size(), stored, H5T_NATIVE_DOUBLE, values.data());
  }
  void text_attribute(const char* object, const char* name, const char* text) const {
    attribute(object, name, 1, text_, text_, &text);
  }

  void dataset(const char* name, const std::vector<hsize_t>& sizes, hid_t stored, hid_t type,
               const void* values) const {
    const hid_t space = H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr);
    const hid_t id = H5Dcreate2(file_, name, stored, space, links_, H5P_DEFAULT, H5P_DEFAULT);
    H5Dwrite(id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    H5Dclose(id), H5Sclose(space);
  }

 private:
  void attribute(const char* object, const char* name, hsize_t count, hid_t stored, hid_t type,
                 const void* values) const {
    const hid_t owner = H5Oopen(file_, object, H5P_DEFAULT);
    const hid_t space = H5Screate_simple(1, &count, nullptr);
    const hid_t id = H5Acreate2(owner, name, stored, space, H5P_DEFAULT, H5P_DEFAULT);
    H5Awrite(id, type, values);
    H5Aclose(id), H5Sclose(space), H5Oclose(owner);
  }

  hid_t file_;
  hid_t links_ = H5Pcreate(H5P_LINK_CREATE);
  hid_t text_ = H5Tcopy(H5T_C_S1);
};

}  // namespace snmf::test
