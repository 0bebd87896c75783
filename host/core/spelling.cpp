#include "host/core/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace snmf {
namespace {

Spelling program_spelling = Spelling::kConfig;

/// `out` and `overwrite` are not config keys, so `snmf run` takes them as flags.
Spelling spelling_of(std::string_view key) {
  const bool has_flag = key == "out" || key == "overwrite";
  return program_spelling == Spelling::kSetFlag && has_flag ? Spelling::kFlags : program_spelling;
}

std::string with_value(std::string_view key, std::string_view bare, std::string_view literal) {
  switch (spelling_of(key)) {
    case Spelling::kFlags:
      return fmt::format("{} {}", setting(key), bare);
    case Spelling::kSetFlag:
      return fmt::format("{}={}", setting(key), bare);
    case Spelling::kPython:
      return fmt::format("{}={}", key, literal);
    case Spelling::kConfig:
      break;
  }
  return fmt::format("{}: {}", setting(key), literal);
}

}  // namespace

void spell_settings_as(Spelling spelling) { program_spelling = spelling; }

std::string setting(std::string_view key) {
  std::string name(key);
  switch (spelling_of(key)) {
    case Spelling::kFlags:
      std::ranges::replace(name, '_', '-');
      return "--" + name;
    case Spelling::kSetFlag:
      return "--set " + name;
    case Spelling::kPython:
      return name;
    case Spelling::kConfig:
      break;
  }
  return fmt::format("\"{}\"", name);
}

std::string setting(std::string_view key, std::string_view text) {
  return with_value(key, text, fmt::format("\"{}\"", text));
}

std::string setting(std::string_view key, Index number) {
  return with_value(key, std::to_string(number), std::to_string(number));
}

std::string setting_on(std::string_view key) {
  if (spelling_of(key) == Spelling::kFlags) return setting(key);
  return with_value(key, "true", program_spelling == Spelling::kPython ? "True" : "true");
}

std::string say_which(std::string_view key, std::string_view first, std::string_view second) {
  return fmt::format("say which with {} or {}", setting(key, first), setting(key, second));
}

}  // namespace snmf
