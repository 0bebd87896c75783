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

namespace snmf {

/// Checks a config and settles it: defaults filled in, `auto` methods named, paths made absolute.
Json settle_config(const Json& config);

/// Each is key=value, as text. A key may be a path, such as grid.rank.
Json with_overrides(Json config, const std::vector<std::string>& overrides);

/// Reads and settles a config. Its paths are relative to it; those in `overrides` (key=value) are not.
Json load_config(const std::filesystem::path& path, const std::vector<std::string>& overrides);

/// Of a settled config. The start factors are left for the caller to load.
Options factorize_options(const Json& config);
ProjectOptions project_options(const Json& config);
CertifyOptions certify_options(const Json& config);
/// The part of them that a study's cell shares with a factorization.
Options solver_options(const Json& config);
Resources resources_of(const Json& config);
std::optional<double> optional_number(const Json& value);

ReadOptions read_options(const Json& config);

/// A job's `input`, and how it is to be read and prepared.
struct InputSettings {
  std::filesystem::path path;
  ReadOptions read;
  bool transpose = false;
  bool normalizes = false;
  /// If the user says that it holds images.
  std::optional<ImageLayout> images = std::nullopt;
  Resources resources = {};
};
InputSettings input_settings(const Json& config);

/// Empty for null.
std::filesystem::path path_in(const Json& config, const char* key);

/// Of `image_shape` or `resize`. Rows are the height and columns the width.
std::optional<Shape> image_size(const Json& config, const char* key);

/// From `image_shape`, `color` and `image_order`, in a config or a summary.
std::optional<ImageLayout> image_layout(const Json& settings);

/// 4G and 4GiB are powers of 1024, and 4GB of 1000.
std::uint64_t parse_size(const std::string& text);

}  // namespace snmf
