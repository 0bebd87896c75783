// What helps a user to start: examples for --help, and the configs that come with the program.
#pragma once

#include <filesystem>
#include <string>

namespace snmf {

/// The examples in a command's --help, or in the program's if `command` is empty.
std::string examples_for(const std::string& command);

std::filesystem::path shipped_configs();

/// A path that starts with "configs" and does not exist here stands for one of the shipped configs.
std::filesystem::path find_config(const std::filesystem::path& path);

}  // namespace snmf
