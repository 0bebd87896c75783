#pragma once

#include <archive.h>
#include <archive_entry.h>

#include <filesystem>
#include <string>
#include <vector>

namespace snmf::test {

using Members = std::vector<std::pair<std::string, std::string>>;

/// In the format that its name says. A member whose bytes start with "->" is a link to the rest of them,
/// and with "=>" a hard link.
inline std::filesystem::path write_archive(const std::filesystem::path& path, const Members& members,
                                           const char* options = "") {
  archive* const file = archive_write_new();
  archive_write_set_format_filter_by_ext_def(file, path.c_str(), ".zip");
  archive_write_set_options(file, options);
  archive_write_open_filename(file, path.c_str());
  for (const auto& [name, bytes] : members) {
    archive_entry* const entry = archive_entry_new();
    const bool is_hard_link = bytes.starts_with("=>");
    const bool is_link = is_hard_link || bytes.starts_with("->");
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_mode(entry, (is_link && !is_hard_link ? AE_IFLNK : AE_IFREG) | 0644);
    archive_entry_set_size(entry, is_link ? 0 : std::ssize(bytes));
    if (is_link) (is_hard_link ? archive_entry_set_hardlink : archive_entry_set_symlink)(entry, &bytes[2]);
    archive_write_header(file, entry);
    if (!is_link) archive_write_data(file, bytes.data(), bytes.size());
    archive_entry_free(entry);
  }
  archive_write_free(file);
  return path;
}

}  // namespace snmf::test
