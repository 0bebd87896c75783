// How an input was read, as summary.json records it.
#pragma once

#include "host/core/json.hpp"
#include "host/io/input.hpp"
#include "host/report/page.hpp"

namespace snmf {

/// The value of the key "reading". Null if `format` is empty; see Dataset::format.
Json reading_summary(const std::string& format, const Reading& reading);

/// Sets `options` to read a new input as this summary's was read, unless the user's settings conflict.
void recall_reading(const Json& summary, ReadOptions& options);

/// The row numbers that the summary's table had as its only labels, or none. A new table may reorder them.
std::vector<std::string> recall_row_count(const Json& summary, Index rows);

/// The keys "image_shape", "color" and "image_order", as a config has them.
Json image_summary(const ImageLayout& layout);

void add_reading_section(Page& page, const Json& summary);

}  // namespace snmf
