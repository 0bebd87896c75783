// The hidden file in a result folder that names its job, and the files that snmf wrote there.
#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace snmf {

inline constexpr const char* kManifest = ".snmf.json";

/// Those that are still there. None, if the folder has no manifest.
std::set<std::string> files_written_in(const std::filesystem::path& folder);

}  // namespace snmf
