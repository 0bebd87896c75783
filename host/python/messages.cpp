#include "host/python/messages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "host/jobs/settings/schema.hpp"

namespace snmf::python {

std::string with_arguments_for_flags(std::string message) {
  // A value must not be mistaken for the sentence's next word.
  static const std::regex flag(
      R"( --([a-z]+(?:-[a-z]+)*)(?: (\d+|\d+:\d*|yes|no|drop|keep|point|comma|zero|rgb|[a-z]+-\d+\w*|[A-Z]+x?[A-Z]+)(?=$|[\s,;.]))?)");
  message = std::regex_replace(message, std::regex(R"( --drop-(rows|columns) ([A-Za-z_][\w.]*))"),
                               " drop_$1=\"$2\"");
  message = std::regex_replace(message, std::regex(" with --set:"), " with these settings:");
  Json rules = job_schema("factorize")["properties"];
  rules.update({{"out", {{"type", "string"}}}, {"overwrite", {{"type", "boolean"}}}});
  std::string result;
  for (std::smatch found; std::regex_search(message, found, flag); message = found.suffix().str()) {
    std::string name = found[1];
    std::ranges::replace(name, '-', '_');
    const std::string value = found[2];
    result += found.prefix().str();
    if (!rules.contains(name)) {
      result += found.str();
    } else if (allows_type(rules[name], "boolean")) {
      result += fmt::format(" {}=True", name);
    } else {
      const char* const quote = allows_type(rules[name], "integer") ? "" : "\"";
      result += value.empty() ? " " + name : fmt::format(" {0}={1}{2}{1}", name, quote, value);
    }
  }
  return result + message;
}

}  // namespace snmf::python
