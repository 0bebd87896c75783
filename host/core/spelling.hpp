// A message that suggests a setting spells it as its reader would type it.
#pragma once

#include <string>
#include <string_view>

#include "snmf/matrix.hpp"

namespace snmf {

enum class Spelling {
  /// "row_labels": "yes"
  kConfig,
  /// --row-labels yes
  kFlags,
  /// --set row_labels=yes
  kSetFlag,
  /// row_labels="yes"
  kPython
};

/// Sets the spelling for the whole program. Call it before any job runs. The default is kConfig.
void spell_settings_as(Spelling spelling);

/// A setting, with or without a value, in the current spelling. `key` is its name in a config.
std::string setting(std::string_view key);
std::string setting(std::string_view key, std::string_view text);
std::string setting(std::string_view key, Index number);
/// For a setting that is true or false.
std::string setting_on(std::string_view key);

/// Such as "say which with --header yes or --header no".
std::string say_which(std::string_view key, std::string_view first, std::string_view second);

}  // namespace snmf
