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

/// As read_json_object, from text. `path` is only for messages.
Json parse_json_object(const std::filesystem::path& path, std::string_view text);

/// The enum that a key names, or `fallback` if it names none.
template <class Enum>
Enum choice_in(const Json& object, const char* key, Enum fallback) {
  const Json name = object.value(key, Json());
  return name.is_string() ? value_named<Enum>(name.get<std::string>()).value_or(fallback) : fallback;
}

/// A struct's field as JSON: an enum by its name, and null for NaN or an absent value.
template <class Value>
Json json_of(const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return name_of(value);
  } else if constexpr (std::is_floating_point_v<Value>) {
    return std::isnan(value) ? Json() : Json(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? json_of(*value) : Json();
  } else {
    return value;
  }
}

/// The inverse of json_of.
template <class Value>
Value field_from(const Json& json) {
  if constexpr (std::is_enum_v<Value>) {
    return value_named<Value>(json.get<std::string>()).value();
  } else if constexpr (std::is_floating_point_v<Value>) {
    return json.is_null() ? NAN : json.get<Value>();
  } else if constexpr (requires(Value value) { value.has_value(); }) {
    return json.is_null() ? Value() : field_from<typename Value::value_type>(json);
  } else {
    return json.get<Value>();
  }
}

/// Indented, with a final newline.
std::string json_file_text(const Json& value);

/// On one line, and cut short, for a message.
std::string brief(const Json& value);

}  // namespace snmf
