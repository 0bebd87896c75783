#include "host/io/text/documents.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unicode/unistr.h>

#include "host/core/files.hpp"
#include "host/core/json.hpp"
#include "host/io/folder.hpp"
#include "host/io/lines.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLongestDocument = std::size_t{64} << 20;

bool is_text_name(const fs::path& path) {
  const std::string extension = lowercase_extension(path);
  return extension == ".txt" || extension == ".md" || extension == ".text";
}

Document document_in(const fs::path& path, const std::string& name) {
  std::string title;
  return {icu::UnicodeString::fromUTF8(name).toUTF8String(title), read_text(path)};
}

Index read_folder(const fs::path& folder, const std::function<void(Document)>& f) {
  const std::vector<std::string> names = files_below(folder);
  Index skipped = 0;
  for (const std::string& name : names) {
    if (!is_text_name(name)) {
      ++skipped;
      continue;
    }
    f(document_in(folder / name, name));
  }
  if (skipped == std::ssize(names))
    refuse_file(folder, fmt::format("holds no .txt or .md files ({} other files)", skipped));
  return skipped;
}

/// Python writes NaN and Infinity, which JSON does not have.
std::string with_nulls(std::string_view line) {
  constexpr std::array<std::string_view, 3> kNotJson{"NaN", "Infinity", "-Infinity"};
  if (std::ranges::all_of(kNotJson,
                          [&](std::string_view word) { return line.find(word) == std::string_view::npos; }))
    return std::string(line);
  std::string json;
  for (bool is_quoted = false; !line.empty();) {
    const std::size_t length = is_quoted && line[0] == '\\' ? 2 : 1;
    const auto* const word = std::find_if(kNotJson.begin(), kNotJson.end(), [&](std::string_view each) {
      return !is_quoted && line.starts_with(each);
    });
    is_quoted = is_quoted != (line[0] == '"');
    json += word != kNotJson.end() ? "null" : line.substr(0, length);
    line.remove_prefix(word != kNotJson.end() ? word->size() : std::min(length, line.size()));
  }
  return json;
}

Document document_on(std::string_view line, const Lines& lines, const DocumentSource& source, Index number) {
  // Only the top level is kept, so that nothing deep is ever built.
  const auto is_shallow = [](int depth, Json::parse_event_t event, const Json&) {
    return depth == 0 || (depth == 1 && event != Json::parse_event_t::object_start &&
                          event != Json::parse_event_t::array_start);
  };
  Json record;
  try {
    record = Json::parse(with_nulls(line), is_shallow);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    lines.refuse(
        fmt::format("each line must be one JSON object in UTF-8 ({})", what.substr(what.find(' ') + 1, 200)));
  }
  if (!record.is_object()) lines.refuse("each line must be one JSON object, in { }");
  if (!record.contains(source.text_field) ||
      !(record[source.text_field].is_string() || record[source.text_field].is_null())) {
    std::vector<std::string> fields;
    for (const auto& field : record.items()) {
      if (field.value().is_string() && fields.size() < 10) fields.push_back(brief(field.key()));
    }
    lines.refuse(fmt::format("it has no text in the field {}; set text_field to one of: {}",
                             brief(source.text_field), fmt::join(fields, ", ")));
  }
  const Json& text = record[source.text_field];
  const Json title = record.value(source.title_field, Json());
  return {title.is_string() ? title.get<std::string>()
                            : (title.is_number() ? title.dump() : fmt::format("document {}", number)),
          text.is_null() ? "" : text.get<std::string>()};
}

}  // namespace

std::string read_text(const fs::path& path) {
  if (size_of_file(path) > kLongestDocument)
    refuse_file(path, "is over the limit of 64 MiB for a document; split it");
  std::string text = read_file(path);
  if (!is_utf8(text) || text.find('\0') != std::string::npos)
    refuse_file(path, "is not UTF-8 text; save it as UTF-8");
  return text;
}

Index read_documents(const DocumentSource& source, const std::function<void(Document)>& f) {
  std::error_code unreadable;
  if (fs::is_directory(source.path, unreadable)) return read_folder(source.path, f);
  if (is_text_name(source.path)) return f(document_in(source.path, source.path.filename())), 0;
  Lines lines(source.path, kLongestDocument);
  Index count = 0;
  while (const auto line = lines.next()) {
    if (line->find_first_not_of(" \t") != std::string_view::npos)
      f(document_on(*line, lines, source, count++));
  }
  if (count == 0) refuse_file(source.path, "holds no documents");
  return 0;
}

}  // namespace snmf
