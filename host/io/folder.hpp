#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace snmf {

/// s2 comes before s10, case aside.
bool is_naturally_before(std::string_view a, std::string_view b);

/// The files in a folder and below it, relative to it and in natural order. Names that start with a dot are
/// left out, and so are snmf's own results. Links are followed, but no folder is entered twice.
std::vector<std::string> files_below(const std::filesystem::path& folder);

}  // namespace snmf
