#pragma once

#include <filesystem>
#include <string>

#include <nlohmann/json.hpp>

namespace snmf {

/// Keeps its keys in the order written.
using Json = nlohmann::ordered_json;

/// Reads a JSON object. Comments and a byte-order mark are allowed; a repeated key is an InputError.
Json read_json_object(const std::filesystem::path& path,
                      std::uintmax_t most_bytes = std::uintmax_t{256} * 1024);

/// The same from its text. `path` names it in messages.
Json parse_json_object(const std::filesystem::path& path, std::string_view text);

/// Indented, with a final newline.
std::string json_file_text(const Json& value);

/// On one line, and cut short, for a message.
std::string brief(const Json& value);

}  // namespace snmf
