#include "host/io/setting_scopes.hpp"

#include <fmt/format.h>

#include "host/core/spelling.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

struct SettingScope {
  /// Completes "The setting is for ...".
  const char* inputs;
  bool (*covers)(const InputKind&);
};

constexpr SettingScope kForTables{"a table of text",
                                  [](const InputKind& kind) { return kind.format == "table"; }};
constexpr SettingScope kForVariables{"a .npz, .mat or HDF5 file", [](const InputKind& kind) {
                                       return kind.format == "npz" || kind.format == "MATLAB" ||
                                              kind.format == "HDF5";
                                     }};
constexpr SettingScope kForMatrixFiles{
    "a file that holds a matrix",
    [](const InputKind& kind) { return kind.format != kArrayFormat && kind.format != kDocumentsFormat; }};
constexpr SettingScope kForImageFiles{"image files",
                                      [](const InputKind& kind) { return kind.format.starts_with("image"); }};
constexpr SettingScope kForImageSets{"a folder or an archive of images",
                                     [](const InputKind& kind) { return is_image_set(kind.format); }};
constexpr SettingScope kForFlatImages{"a set or a stack of images, or a matrix with an image shape",
                                      [](const InputKind& kind) { return kind.may_hold_images; }};

struct ScopedSetting {
  const char* key;
  SettingScope scope;
  bool is_set;
};

/// `negative` is absent, since it applies to every input.
std::vector<ScopedSetting> scoped_settings(const ReadOptions& options) {
  const ImageOptions& images = options.images;
  const TableOptions& table = options.table;
  const auto& [rows, columns] = options.choices;
  return {{"variable", kForVariables, options.variable.has_value()},
          {"resize", kForImageFiles, images.resize.has_value()},
          {"color", kForFlatImages, images.is_rgb},
          {"image_order", kForFlatImages, images.is_row_major},
          {"skip_unreadable", kForImageSets, images.skips_unreadable},
          {"header", kForTables, table.header.has_value()},
          {"row_labels", kForTables, table.row_labels.has_value()},
          {"label_columns", kForTables, table.label_columns.has_value()},
          {"skip_lines", kForTables, table.skip_lines > 0},
          {"delimiter", kForTables, table.delimiter.has_value()},
          {"decimal", kForTables, table.decimal.has_value()},
          {"totals", kForTables, table.keeps_totals.has_value()},
          {"encoding", kForTables, table.encoding != TableOptions().encoding},
          {"keep_rows", kForMatrixFiles, !rows.keep.empty()},
          {"drop_rows", kForMatrixFiles, !rows.drop.empty()},
          {"keep_columns", kForMatrixFiles, !columns.keep.empty()},
          {"drop_columns", kForMatrixFiles, !columns.drop.empty()}};
}

}  // namespace

bool takes_setting(const InputKind& kind, std::string_view key) {
  return std::ranges::all_of(scoped_settings({}), [&](const ScopedSetting& each) {
    return each.key != key || each.scope.covers(kind);
  });
}

void check_scopes(const std::filesystem::path& path, const InputKind& kind, const ReadOptions& options) {
  for (const auto& [key, scope, is_set] : scoped_settings(options)) {
    if (!is_set || scope.covers(kind)) continue;
    const std::string found = kind.format == kArrayFormat
                                  ? "the input is an array"
                                  : fmt::format("{} is read as {}", path.string(), kind.format);
    throw InputError(fmt::format("{} is for {}, but {}; leave it out", setting(key), scope.inputs, found));
  }
}

}  // namespace snmf
