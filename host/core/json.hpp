#pragma once

#include <filesystem>
#include <string>

#include <nlohmann/json.hpp>

#include "host/core/names.hpp"

namespace snmf {

/// Keeps its keys in the order written.
using Json = nlohmann::ordered_json;

/// Reads a JSON object. Comments and a byte-order mark are allowed; a repeated key is an InputError.
Json read_json_object(const std::filesystem::path& path,
                      std::uintmax_t most_bytes = std::uintmax_t{256} * 1024);

/// The same from its text. `path` names it in messages.
Json parse_json_object(const std::filesystem::path& path, std::string_view text);

/// The enum that a key names, or `fallback` if it names none.
template <class Enum>
Enum choice_in(const Json& object, const char* key, Enum fallback) {
  const Json name = object.value(key, Json());
  return name.is_string() ? value_named<Enum>(name.get<std::string>()).value_or(fallback) : fallback;
}

/// Indented, with a final newline.
std::string json_file_text(const Json& value);

/// On one line, and cut short, for a message.
std::string brief(const Json& value);

}  // namespace snmf
