#include "host/results/config_comments.hpp"

#include <algorithm>
#include <map>
#include <vector>

namespace snmf {
namespace {

/// The comments that belong to a key, or to the opening or the closing brace.
struct Remarks {
  /// Whole lines.
  std::vector<std::string_view> above;
  std::vector<std::string_view> beside;
};

/// The length of the string or the comment that `text` starts with. Else, or if that does not end, 1.
std::size_t token_length(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find_first_of("\r\n"), text.size());
  if (const std::size_t end = text.starts_with("/*") ? text.find("*/", 2) : text.npos; end != text.npos)
    return end + 2;
  for (std::size_t i = 1; text.starts_with('"') && i < text.size(); i += text[i] == '\\' ? 2 : 1) {
    if (text[i] == '"') return i + 1;
  }
  return 1;
}

/// By the key in its quotes, or by "{" or "}".
std::map<std::string_view, Remarks> remarks_in(std::string_view text) {
  std::map<std::string_view, Remarks> remarks;
  std::vector<std::string_view> waiting;
  std::string_view last_string;
  std::string_view owner_of_line;
  const auto meet = [&](std::string_view owner) {
    owner_of_line = owner;
    std::ranges::move(waiting, std::back_inserter(remarks[owner].above));
    waiting.clear();
  };
  while (!text.empty()) {
    const std::string_view token = text.substr(0, token_length(text));
    text.remove_prefix(token.size());
    if (token.starts_with('"')) last_string = token;
    if (token == ":") meet(last_string);
    if (token == "{" && remarks.empty()) meet(token);
    if (token == "\n") owner_of_line = {};
    if (token.starts_with('/') && token.size() > 1)
      (owner_of_line.empty() ? waiting : remarks[owner_of_line].beside).push_back(token);
  }
  meet("}");
  return remarks;
}

void append_line(std::string& text, std::string_view line, const Remarks& remarks) {
  const std::string_view indent = line.substr(0, line.find_first_not_of(' '));
  for (const std::string_view comment : remarks.above) text.append(indent).append(comment).append("\n");
  text.append(line);
  for (const std::string_view comment : remarks.beside) text.append(" ").append(comment).append("\n");
  if (remarks.beside.empty()) text.append("\n");
}

}  // namespace

std::string with_comments_of(std::string_view earlier, std::string_view fresh) {
  // A result that was loaded from this folder has the comments already.
  if (earlier == fresh) return std::string(fresh);
  std::map<std::string_view, Remarks> remarks = remarks_in(earlier);
  std::string text;
  while (!fresh.empty()) {
    const std::string_view line = fresh.substr(0, fresh.find('\n'));
    fresh.remove_prefix(std::min(fresh.size(), line.size() + 1));
    // The comments on keys that are gone come before the closing brace, which is the last line.
    if (fresh.empty()) {
      Remarks rest;
      for (const auto& [owner, own] : remarks) {
        for (const auto* comments : {&own.above, &own.beside})
          rest.above.insert(rest.above.end(), comments->begin(), comments->end());
      }
      append_line(text, line, rest);
      break;
    }
    const std::string_view words = line.substr(std::min(line.size(), line.find_first_not_of(' ')));
    const std::string_view first = words.substr(0, token_length(words));
    const auto own = first == "}" ? decltype(remarks)::node_type() : remarks.extract(first);
    append_line(text, line, own ? own.mapped() : Remarks());
  }
  return text;
}

}  // namespace snmf
