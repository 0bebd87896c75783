#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "snmf/matrix.hpp"

namespace snmf {

struct Document {
  /// Valid UTF-8, like the text.
  std::string title;
  std::string text;
};

struct DocumentSource {
  /// A folder of .txt and .md files, one such file, or a file of JSON Lines.
  std::filesystem::path path;
  std::string text_field;
  std::string title_field;
};

/// Hands over one document at a time. Returns how many other files it skipped.
Index read_documents(const DocumentSource& source, const std::function<void(Document)>& f);

/// Throws InputError unless the file is UTF-8 and within the limit for a document.
std::string read_text(const std::filesystem::path& path);

}  // namespace snmf
