// Reads an HDF5 file's datasets. Links to other files and external storage are never followed, so that an
// untrusted file cannot make snmf read other files.
#pragma once

#include <map>
#include <set>

#include "host/io/arrays/array.hpp"

namespace snmf {

class Hdf5File {
 public:
  /// Lists the file's objects, without its soft links. Paths that start with `hidden` are not listed.
  explicit Hdf5File(std::filesystem::path path, std::string hidden = "");

  /// Also lists what lies at `name`, if links within the file lead there.
  void follow(const std::string& name);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Its datasets, by their paths in the file.
  [[nodiscard]] const std::map<std::string, Variable>& datasets() const { return datasets_; }
  [[nodiscard]] const std::set<std::string>& groups() const { return groups_; }

  [[nodiscard]] std::vector<Index> dimensions(const std::string& dataset) const;
  /// Unpacks the numbers by netCDF's conventions. Order::kMatlab reverses the dimensions.
  [[nodiscard]] Input array(const std::string& name, Order order = Order::kC) const;
  /// A dataset of strings or whole numbers with one dimension, or that `field` of a dataset of records. Empty
  /// for anything else.
  [[nodiscard]] std::vector<std::string> strings(const std::string& name,
                                                 const std::string& field = "") const;

  /// An attribute of a group or a dataset. Empty if it has none of that name.
  [[nodiscard]] std::vector<double> numbers_of(const std::string& object, const char* attribute) const;
  [[nodiscard]] std::string text_of(const std::string& object, const char* attribute) const;
  /// Whether `name` is a dataset of references, to objects whose attribute is always one of `texts`.
  [[nodiscard]] bool refers_only_to(const std::string& name, const char* attribute,
                                    const std::set<std::string>& texts) const;

 private:
  // `file` and `group` are HDF5's identifiers.
  void list(std::int64_t file, const std::string& name);
  void list_below(std::int64_t group, const std::string& prefix);

  std::string hidden_;
  std::filesystem::path path_;
  std::map<std::string, Variable> datasets_;
  std::set<std::string> groups_;
};

}  // namespace snmf
