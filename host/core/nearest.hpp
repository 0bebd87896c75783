#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace snmf {

/// The choice that the user most likely meant. There must be at least one.
std::string nearest(std::string_view typed, const std::vector<std::string>& choices);

}  // namespace snmf
