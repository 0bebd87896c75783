// What a user may have meant by a name that does not exist.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace snmf {

/// The choices that `typed` is a misspelling of, or another tool's name for. It is empty if there are none,
/// since a name that only looks a little alike would lead to another meaning.
std::vector<std::string> meant_by(std::string_view typed, const std::vector<std::string>& choices);

/// Such as `did you mean "a" or "b"?`, with `quote` around each. Otherwise it is `fallback`.
std::string hint(std::string_view typed, const std::vector<std::string>& choices, std::string_view quote,
                 std::string_view fallback);

}  // namespace snmf
