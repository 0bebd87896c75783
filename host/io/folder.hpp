// Which files a folder holds, and which of them snmf wrote.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace snmf {

/// The hidden file in a result folder that names its job, and the files that snmf wrote there.
inline constexpr const char* kManifest = ".snmf.json";

/// The files in the folder's manifest that still exist. Empty if it has no manifest.
std::set<std::string> files_written_in(const std::filesystem::path& folder);

/// The files that a manifest lists, given its text (read from an archive, for example).
std::set<std::string> files_named_in(std::string_view text);

/// A key that sorts paths in natural order, folder by folder and ignoring case: s2 comes before s10.
std::string natural_key(std::string_view path);

/// The files in a folder and below it, relative to it and in natural order. Names that start with a dot are
/// left out, and so are snmf's own results. Links are followed, but no folder is entered twice.
std::vector<std::string> files_below(const std::filesystem::path& folder);

}  // namespace snmf
