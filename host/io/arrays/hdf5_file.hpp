// An HDF5 file's own datasets. Links and storage in other files are never followed: a file from anywhere must
// not make snmf read others.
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

  /// An entry that the dataset's attributes mark as absent is missing, and packed ones are scaled, as
  /// netCDF's conventions say. With Order::kMatlab its dimensions are reversed.
  [[nodiscard]] Input array(const std::string& name, Order order = Order::kC) const;
  /// Empty unless it is a dataset of `count` strings.
  [[nodiscard]] std::vector<std::string> strings(const std::string& name, Index count) const;

  /// Of one of `groups`. Empty if it has no such attribute.
  [[nodiscard]] std::vector<double> numbers_of(const std::string& group, const char* attribute) const;
  [[nodiscard]] std::string text_of(const std::string& group, const char* attribute) const;

 private:
  std::filesystem::path path_;
  std::map<std::string, Variable> datasets_;
  std::vector<std::string> groups_;
};

}  // namespace snmf
