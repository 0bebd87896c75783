// A result folder's config.json is there to be edited and run again, so the user's comments outlive each run.
#pragma once

#include <string>
#include <string_view>

namespace snmf {

/// `fresh`, which is JSON with a line for each key, with the comments of `earlier` beside the same keys.
std::string with_comments_of(std::string_view earlier, std::string_view fresh);

}  // namespace snmf
