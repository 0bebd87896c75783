// The top of a report: what the job concluded, and what a reader may rely on.
#pragma once

#include "host/core/json.hpp"
#include "host/report/page.hpp"

namespace snmf {

void add_verdict_section(Page& page, const std::string& job, const Json& summary);

}  // namespace snmf
