// What a user may have meant by a name that does not exist.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace snmf {

/// Such as `did you mean "a" or "b"?`, with `quote` around each. Otherwise it is `fallback`.
std::string hint(std::string_view typed, const std::vector<std::string>& choices, std::string_view quote,
                 std::string_view fallback);

}  // namespace snmf
