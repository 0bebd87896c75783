// The settings with which a finished job really read its input.
#pragma once

#include "host/core/json.hpp"

namespace snmf {

/// See Input::format. Empty if the summary does not say, as in a folder of 0.1.0.
std::string format_read_by(const Json& summary);

/// A stored config, for reading an input in `format` as that job read its own. A setting for reading is reset
/// if it does not apply to that format, or if the job ignored it, as releases up to 0.2.0 could.
Json as_it_was_read(Json config, const Json& summary, const std::string& format);

}  // namespace snmf
