// GCT, GEO's series matrices and featureCounts' tables say what their layout is.
#pragma once

#include <filesystem>

#include "host/io/selection.hpp"
#include "host/io/tables/options.hpp"

namespace snmf {

struct DeclaredLayout {
  /// Such as "GCT". Empty for a plain table.
  std::string format;
  /// The user's options, with those left unset filled in from the format.
  TableOptions options;
  /// The shape that the file declares, before the user leaves anything out.
  std::optional<Shape> shape = std::nullopt;
  /// Continues the user's list of columns to drop.
  std::string more_to_drop = {};
};

DeclaredLayout declared_layout(const std::filesystem::path& path, const TableOptions& options);

/// Throws InputError if the table that was found is not what its file declares, as when it has been cut
/// short.
void check_against(const DeclaredLayout& declared, const std::filesystem::path& path, Shape found,
                   const TableOptions& given, const Choices& choices);

}  // namespace snmf
