// What HTML and SVG share.
#pragma once

#include <string>
#include <string_view>

namespace snmf {

/// Safe as an element's text and as a quoted attribute. What XML or HTML forbids becomes a space if it is
/// white space, and else the replacement character.
std::string escaped(std::string_view text);

/// A PNG or SVG file as an image's source.
std::string data_url(std::string_view file);

}  // namespace snmf
