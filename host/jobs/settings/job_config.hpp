// From a config file or flags to the settings in force, and from those to the API's options.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "host/core/json.hpp"
#include "host/core/names.hpp"
#include "host/io/input.hpp"
#include "snmf/certify.hpp"
#include "snmf/project.hpp"
#include "snmf/transform.hpp"

namespace snmf {

/// Checks a config and settles it: defaults filled in, `auto` methods named, paths made absolute. A setting
/// that the others leave without a use is refused.
Json settle_config(const Json& config);

/// Each override is the text key=value. A key may be nested, such as grid.rank.
Json with_overrides(Json config, const std::vector<std::string>& overrides);

/// Reads and settles a config file. Its paths are relative to the file, and those in `overrides` to the
/// current folder.
Json load_config(const std::filesystem::path& path, const std::vector<std::string>& overrides);

/// These take a settled config. The caller loads any start factors.
Options factorize_options(const Json& config);
ProjectOptions project_options(const Json& config);
TransformOptions transform_options(const Json& config);
CertifyOptions certify_options(const Json& config);
bool keeps_negatives(const Json& config);
bool is_least_squares_but_for_weights(const Json& config);
Resources resources_of(const Json& config);
std::optional<double> optional_number(const Json& value);

ReadOptions read_options(const Json& config);

/// A job's `input`, and how it is to be read and prepared.
struct InputSettings {
  std::filesystem::path path;
  ReadOptions read;
  bool transpose = false;
  bool normalizes = false;
  /// Set if the user gave `image_shape`.
  std::optional<ImageLayout> images = std::nullopt;
  Resources resources = {};
  bool keeps_negatives = false;
};
InputSettings input_settings(const Json& config);

/// Empty if the setting is null.
std::filesystem::path path_in(const Json& config, const char* key);

/// Parses `image_shape` or `resize`. Rows are the height and columns the width.
std::optional<Shape> image_size(const Json& config, const char* key);

/// From `image_shape`, `color` and `image_order`, in a config or a summary.
std::optional<ImageLayout> image_layout(const Json& settings);

/// 4G and 4GiB are powers of 1024, and 4GB of 1000.
std::uint64_t parse_size(const std::string& text);

}  // namespace snmf
