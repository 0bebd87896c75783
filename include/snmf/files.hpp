// Reading inputs as the command does, and reading result folders back.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "snmf/sparse.hpp"

namespace snmf {

/// The label of one row or column: a string for each label field in the file.
using Label = std::vector<std::string>;

struct InputData {
  /// Features x samples, dense or sparse. It is valid as long as `owner`, or a copy of it, lives.
  DataView x;
  std::shared_ptr<const void> owner;
  /// Empty if the file has none.
  std::vector<Label> row_labels;
  std::vector<Label> column_labels;
  /// The height and the width, if each column is an image.
  std::optional<Shape> image_shape;
  /// How it was read and what was left out: a JSON object, as under "reading" in summary.json.
  std::string reading;
};

/// Loads a table, an array, single-cell counts or a set of images. `settings` is a JSON object with any of a
/// config's keys for reading. Throws InputError if the input is damaged or can be read in two ways.
SNMF_API InputData read_input(const std::filesystem::path& path, std::string_view settings = "{}");

/// A finished job's files, which are read as they are asked for. Every fault is an InputError.
class SNMF_API ResultFolder {
 public:
  explicit ResultFolder(std::filesystem::path path);

  /// The files that the job wrote, apart from its store.
  [[nodiscard]] std::vector<std::string> names() const;
  /// The contents of one file in `names()`, such as "summary.json".
  [[nodiscard]] std::string bytes(const std::string& name) const;
  /// Reads a matrix by name, such as "W" for W.npy.
  [[nodiscard]] Matrix matrix(const std::string& name) const;
  /// Reads a table by name, such as "cells" for cells.csv. Each row maps column names to fields.
  [[nodiscard]] std::vector<std::map<std::string, std::string>> table(const std::string& name) const;

 private:
  [[nodiscard]] std::filesystem::path file(const std::string& name) const;

  std::filesystem::path path_;
};

}  // namespace snmf
