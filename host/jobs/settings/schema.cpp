#include "host/jobs/settings/schema.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <regex>
#include <set>
#include <span>
#include <sstream>

#include "host/jobs/jobs.hpp"
#include "host/jobs/settings/hints.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

Json reference_to(const std::string& name) { return {{"$ref", "#/$defs/" + name}}; }

Json object_schema(const Json& description, const Json& settings, Json rules, const Json& shared);

/// A rule in plain JSON Schema.
Json expanded(const std::string& key, Json rule, const Json& shared) {
  if (rule.contains("properties")) {
    rule.update(object_schema(rule["description"], rule["properties"], Json::object(), shared));
    return rule;
  }
  if (rule.contains("list_of")) {
    const Json item = reference_to(rule["list_of"]);
    rule.erase("list_of");
    rule["anyOf"] = {item,
                     {{"type", "array"}, {"minItems", 1}, {"items", item}},
                     {{"type", "string"}, {"pattern", "^[-+.0-9eE]+(:[-+.0-9eE]+){1,2}$"}}};
  } else if (!rule.contains("type")) {
    Json changes = std::exchange(rule, reference_to(rule.value("like", key)));
    changes.erase("like");
    rule.update(changes);
  }
  return rule;
}

/// The JSON Schema of an object with the properties in `rules`, followed by those in `settings`.
Json object_schema(const Json& description, const Json& settings, Json rules, const Json& shared) {
  for (const auto& [key, rule] : settings.items()) {
    if (key != "reading" && key != "model_terms") {
      rules[key] = expanded(key, rule, shared);
      continue;
    }
    for (const char* each : key == "reading" ? std::span<const char* const>(kReadingKeys) : kModelKeys) {
      if (std::ranges::count(rule.value("except", Json::array()), Json(each)) == 0)
        rules[each] = reference_to(each);
    }
  }
  Json required = Json::array();
  for (const auto& [key, rule] : rules.items()) {
    const std::string reference = rule.value("$ref", "");
    const Json& base = reference.empty() ? rule : shared.at(reference.substr(reference.rfind('/') + 1));
    if (key != "$schema" && !rule.contains("default") && !base.contains("default")) required.push_back(key);
  }
  return {{"description", description},
          {"type", "object"},
          {"required", required},
          {"additionalProperties", false},
          {"properties", rules}};
}

Json assembled_schema() {
  const Json shared = Json::parse(kSharedRules);
  Json schema{{"$schema", "https://json-schema.org/draft/2020-12/schema"},
              {"title", "An snmf job"},
              {"description",
               "Except in a study or a simulation, each key is also a command-line flag: sparseness_w is "
               "--sparseness-w. Paths are relative to the config file."}};
  for (const JobKind& kind : job_kinds()) {
    Json rules{{"$schema", {{"type", "string"}}}, {"job", {{"type", "string"}, {"enum", {kind.name}}}}};
    if (&kind == &job_kinds().front()) rules["job"]["default"] = kind.name;
    schema["oneOf"].push_back(reference_to(kind.name));
    schema["$defs"][kind.name] = object_schema(kind.description, Json::parse(kind.settings), rules, shared);
  }
  schema["$defs"].update(shared);
  return schema;
}

/// Inlines references. A rule for one value or a list becomes the value's rule, marked "is_list".
Json resolved(Json rule) {
  if (rule.contains("anyOf")) {
    rule["$ref"] = rule["anyOf"][0]["$ref"];
    rule["is_list"] = true;
  }
  if (rule.contains("$ref")) {
    Json target = whole_schema().at(Json::json_pointer(rule["$ref"].get<std::string>().substr(1)));
    target.update(rule);
    rule = std::move(target);
  }
  if (rule.contains("properties")) {
    for (Json& inner : rule["properties"]) inner = resolved(inner);
  }
  return rule;
}

/// They are resolved once, since that takes as long as a small fit.
const Json& schema_of(const Json& config) {
  static const Json schemas = [] {
    Json all;
    for (const JobKind& kind : job_kinds()) all[kind.name] = resolved(whole_schema()["$defs"][kind.name]);
    return all;
  }();
  return schemas[kind_of(config).name];
}

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

std::string wanted_by(const Json& rule) {
  if (allows_type(rule, "boolean")) return "true or false";
  if (rule.contains("pattern")) return R"(a value from 0 to 1, null, or "planted")";
  if (allows_type(rule, "string")) return "text in quotes";
  const std::string kind = allows_type(rule, "integer") ? "a whole number" : "a value";
  if (!rule.contains("maximum")) return "a number";
  return fmt::format("{} from {} to {}", kind, rule["minimum"].dump(), rule["maximum"].dump());
}

/// 1e6 and 25.0 are integers, as JSON Schema has it.
Json as_integer_if_whole(const Json& value) {
  constexpr double kExact = 0x1p53;
  if (!value.is_number_float()) return value;
  const auto number = value.get<double>();
  return number == std::floor(number) && std::abs(number) <= kExact ? Json(static_cast<std::int64_t>(number))
                                                                    : value;
}

bool has_allowed_type(const Json& rule, const Json& value) {
  return allows_type(rule, value.type_name()) || (value.is_number_integer() && allows_type(rule, "integer"));
}

bool is_in_range(const Json& rule, const Json& value) {
  if (value.is_string() && rule.contains("pattern")) {
    // std::regex recurses once for each character.
    constexpr std::size_t kLongest = 64;
    const auto text = value.get<std::string>();
    return text.size() <= kLongest && std::regex_match(text, std::regex(rule["pattern"].get<std::string>()));
  }
  if (!value.is_number()) return true;
  const auto number = value.get<double>();
  return number >= rule.value("minimum", -HUGE_VAL) && number <= rule.value("maximum", HUGE_VAL);
}

Json single_value(const Json& rule, const std::string& text) {
  if (text == "null" && allows_type(rule, "null")) return nullptr;
  if (allows_type(rule, "string") && !allows_type(rule, "number")) return text;
  if (text == "true" || text == "false") return text == "true";
  if (const auto number = parse_number<std::uint64_t>(text)) return *number;
  if (const auto number = parse_number<double>(text); number && std::isfinite(*number)) {
    return as_integer_if_whole(*number);
  }
  return text;
}

Json checked_value(const std::string& name, const Json& rule, const Json& given) {
  if (rule.contains("enum")) check_choice(name, given, rule["enum"]);
  Json value = allows_type(rule, "integer") ? as_integer_if_whole(given) : given;
  if (has_allowed_type(rule, value) && is_in_range(rule, value)) return value;
  if (rule.contains("examples")) check_choice(name, given, rule["examples"]);
  const bool only_quoted = value.is_string() && !single_value(rule, value).is_string() &&
                           has_allowed_type(rule, single_value(rule, value));
  throw InputError(fmt::format("{} is {}; use {}{}", name, brief(given), wanted_by(rule),
                               only_quoted ? ", without quotes" : ""));
}

/// The values of a range "first:last:step", whose step is 1 if it is left out. Anything else is one value.
Json expanded_range(const std::string& name, const Json& item) {
  constexpr double kMostValues = 10'000;
  std::vector<double> parts;
  std::istringstream text(item.is_string() ? item.get<std::string>() : "");
  for (std::string part; std::getline(text, part, ':');)
    parts.push_back(parse_number<double>(part).value_or(NAN));
  if (parts.size() < 2 || std::isnan(parts[0])) return Json::array({item});
  const double step = parts.size() > 2 ? parts[2] : 1;
  const double steps = std::floor((parts[1] - parts[0]) / step + 1e-9);
  const bool has_clear_step = parts.size() == 3 || (parts.size() == 2 && parts[0] == std::floor(parts[0]) &&
                                                    parts[1] == std::floor(parts[1]));
  if (!(has_clear_step && step > 0 && std::isfinite(step) && steps >= 0 && steps < kMostValues))
    throw InputError(fmt::format("{} is {}; write a range as first:last:step, rising, with at most {} values",
                                 name, brief(item), kMostValues));
  Json values = Json::array();
  // Rounded, so that 0.1 and two steps of 0.1 is the 0.3 that one would type.
  for (int i = 0; i <= steps; ++i)
    values.push_back(
        as_integer_if_whole(parse_number<double>(fmt::format("{:.12g}", parts[0] + i * step)).value_or(0)));
  return values;
}

Json checked_list(const std::string& name, const Json& rule, const Json& given) {
  if (given.is_array() && given.empty())
    throw InputError(fmt::format("{} is an empty list; give it a value", name));
  Json list = Json::array();
  std::set<std::string> seen;
  Json items = Json::array();
  for (const Json& item : given.is_array() ? given : Json::array({given})) {
    const Json values = expanded_range(name, item);
    items.insert(items.end(), values.begin(), values.end());
  }
  for (const Json& item : items) {
    list.push_back(checked_value(name, rule, item));
    if (!seen.insert(as_integer_if_whole(item).dump()).second) {
      throw InputError(fmt::format("{} has {} twice; keep one", name, brief(item)));
    }
  }
  return list;
}

/// A hint for an unknown key: its right place, such as inside "grid" or at the top level, or the name
/// that was meant.
std::string suggestion(const Json& rules, const Json& top_rules, const std::string& key) {
  std::vector<std::string> names;
  for (const auto& rule : rules.items()) {
    if (rule.value().value("properties", Json::object()).contains(key)) {
      return fmt::format("it belongs inside \"{}\"", rule.key());
    }
    if (rule.key() != "$schema") names.push_back(rule.key());
  }
  if (top_rules.contains(key)) return "it belongs at the top level";
  return hint(key, names, "\"", fmt::format("the keys are: {}", fmt::join(names, ", ")));
}

/// `prefix` is how messages name the object's keys.
Json checked_object(const std::string& prefix, const Json& schema, const Json& top_rules, const Json& given) {
  const Json& rules = schema["properties"];
  for (const auto& setting : given.items()) {
    if (rules.contains(setting.key())) continue;
    throw InputError(fmt::format("unknown key {}; {}", brief(prefix + setting.key()),
                                 suggestion(rules, top_rules, setting.key())));
  }
  for (const std::string name : schema["required"]) {
    if (!given.contains(name)) {
      throw InputError(
          fmt::format("{}{} is missing ({}){}", prefix, name, rules[name].value("description", ""),
                      rules[name].contains("enum")
                          ? fmt::format("; use one of: {}",
                                        fmt::join(rules[name]["enum"].get<std::vector<std::string>>(), ", "))
                          : ""));
    }
  }
  Json result;
  for (const auto& [key, rule] : rules.items()) {
    if (!given.contains(key) && !rule.contains("default")) continue;
    const Json& value = given.contains(key) ? given[key] : rule["default"];
    const std::string name = prefix + key;
    if (rule.contains("properties")) {
      if (!value.is_object())
        throw InputError(fmt::format("{} is {}; use an object, in {{ }}", name, brief(value)));
      result[key] = checked_object(name + ".", rule, top_rules, value);
    } else {
      result[key] =
          rule.contains("is_list") ? checked_list(name, rule, value) : checked_value(name, rule, value);
    }
  }
  result.erase("$schema");
  return result;
}

}  // namespace

const Json& whole_schema() {
  static const Json schema = assembled_schema();
  return schema;
}

const Json& rules_of(const Json& job) {
  const Json config{{"job", job}};
  return schema_of(config)["properties"];
}

std::vector<std::string> path_keys(const Json& job) {
  std::vector<std::string> keys;
  for (const auto& [key, rule] : rules_of(job).items()) {
    if (rule.value("format", "") == "path") keys.push_back(key);
  }
  return keys;
}

void check_choice(const std::string& name, const Json& value, const Json& allowed) {
  if (std::ranges::find(allowed, value) != allowed.end()) return;
  const std::string text = value.is_string() ? value.get<std::string>() : brief(value);
  std::vector<std::string> choices;
  std::ranges::copy_if(allowed, std::back_inserter(choices), &Json::is_string);
  const std::string meant = hint(text, choices, "\"", "");
  throw InputError(fmt::format("{} is {}; {} one of: {}", name, brief(value),
                               meant.empty() ? "use" : meant + " Use", fmt::join(choices, ", ")));
}

bool allows_type(const Json& rule, std::string_view type) {
  return rule.contains("type") && std::ranges::any_of(rule["type"], [&](const Json& name) {
           return name.get_ref<const std::string&>() == type;
         });
}

Json value_from_text(const Json& rule, const std::string& text) {
  if (!rule.contains("is_list")) return single_value(rule, text);
  std::string bare = text;
  std::erase_if(bare, [](char c) { return c == '[' || c == ']' || c == '"' || c == ' '; });
  Json list = Json::array();
  std::istringstream items(bare);
  for (std::string item; std::getline(items, item, ',');) {
    const auto first = parse_number<std::uint16_t>(item.substr(0, item.find_first_of(":-")));
    const auto last = parse_number<std::uint16_t>(item.substr(item.find_first_of(":-") + 1));
    if (!first || !last || *first > *last || !allows_type(rule, "integer")) {
      list.push_back(single_value(rule, item));
      continue;
    }
    for (unsigned value = *first; value <= *last; ++value) list.push_back(value);
  }
  return list;
}

Json checked(const Json& config) {
  if (!config.contains("job") && config.contains("grid"))
    throw InputError(R"(job is missing; a config with a grid needs "job": "study")");
  const Json& schema = schema_of(config);
  return checked_object("", schema, schema["properties"], config);
}

}  // namespace snmf
