// The hidden file in a result folder that names its job, and the files that snmf wrote there.
#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace snmf {

inline constexpr const char* kManifest = ".snmf.json";

/// Those that are still there. None, if the folder has no manifest.
std::set<std::string> files_written_in(const std::filesystem::path& folder);

/// From the text of a manifest, as one in an archive.
std::set<std::string> files_named_in(std::string_view text);

}  // namespace snmf
