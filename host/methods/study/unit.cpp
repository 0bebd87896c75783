#include "host/methods/study/unit.hpp"

#include <algorithm>

#include "host/core/json.hpp"
#include "host/engine/codec.hpp"

namespace snmf {
namespace {

// The library's CBOR strings carry any bytes, UTF-8 or not.
Json as_json(const Unit& unit) {
  return Json::array({unit.cell, unit.first_instance, unit.instances, unit.block, unit.done, unit.until,
                      unit.judges, unit.tallies});
}

Unit as_unit(const Json& json) {
  return {json[0], json[1], json[2], json[3], json[4], json[5], json[6], json[7]};
}

std::string bytes_of(const Json& json) {
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

}  // namespace

std::string encode(const std::vector<Unit>& units) {
  Json list = Json::array();
  for (const Unit& unit : units) list.push_back(as_json(unit));
  return bytes_of(list);
}

std::vector<Unit> decode_units(std::string_view bytes) {
  std::vector<Unit> units;
  for (const Json& unit : Json::from_cbor(bytes)) units.push_back(as_unit(unit));
  return units;
}

std::string encode(const UnitResult& result) {
  Json findings = Json::array();
  for (const Finding& finding : result.findings) {
    Json fields{{"evidence", to_bytes(finding.evidence)}};
    for_each_column(finding, [&](const char* name, const auto& field) { fields[name] = json_of(field); });
    findings.push_back(std::move(fields));
  }
  return bytes_of(
      Json::array({as_json(result.unit), findings, result.solve_seconds, result.analysis_seconds}));
}

UnitResult decode_result(std::string_view bytes) {
  const Json json = Json::from_cbor(bytes);
  UnitResult result{as_unit(json[0]), {}, json[2], json[3]};
  for (const Json& fields : json[1]) {
    Finding& finding = result.findings.emplace_back();
    finding.evidence = from_bytes<decltype(finding.evidence)>(fields["evidence"].get<std::string>());
    for_each_column(finding, [&]<class Field>(const char* name, Field& field) {
      field = field_from<Field>(fields[name]);
    });
  }
  return result;
}

}  // namespace snmf
