// Reads an HDF5 file's datasets. Links and external storage are never followed, so that an untrusted file
// cannot make snmf read other files.
#pragma once

#include <map>

#include "host/io/arrays/array.hpp"

namespace snmf {

class Hdf5File {
 public:
  explicit Hdf5File(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Its datasets, by their paths in the file.
  [[nodiscard]] const std::map<std::string, Variable>& datasets() const { return datasets_; }
  [[nodiscard]] const std::vector<std::string>& groups() const { return groups_; }

  /// Applies netCDF's attributes for missing values, scale and offset. Order::kMatlab reverses the
  /// dimensions.
  [[nodiscard]] Input array(const std::string& name, Order order = Order::kC) const;
  /// Empty unless `name` is a dataset of `count` strings.
  [[nodiscard]] std::vector<std::string> strings(const std::string& name, Index count) const;

  /// A group's attribute. Empty if the group has none of that name.
  [[nodiscard]] std::vector<double> numbers_of(const std::string& group, const char* attribute) const;
  [[nodiscard]] std::string text_of(const std::string& group, const char* attribute) const;

 private:
  std::filesystem::path path_;
  std::map<std::string, Variable> datasets_;
  std::vector<std::string> groups_;
};

}  // namespace snmf
