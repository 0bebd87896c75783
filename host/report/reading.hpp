// How an input was read, as summary.json records it.
#pragma once

#include "host/core/json.hpp"
#include "host/io/input.hpp"
#include "host/report/page.hpp"

namespace snmf {

/// For the key "reading". Null for an input that came from no file.
Json reading_summary(const std::string& format, const Reading& reading);

/// Has a new table read as the one of this summary was, where the user's own settings leave room.
void recall_reading(const Json& summary, TableOptions& options);

/// The numbers that its rows had in place of labels, or none. A new table may have them in another order.
std::vector<std::string> recall_row_count(const Json& summary, Index rows);

/// The keys "image_shape", "color" and "image_order", as a config has them.
Json image_summary(const ImageLayout& layout);

void add_reading_section(Page& page, const Json& summary);

}  // namespace snmf
