#include "host/methods/study/messages.hpp"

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

std::string encode(const Unit& unit) { return bytes_of(as_json(unit)); }

Unit decode_unit(std::string_view bytes) { return as_unit(Json::from_cbor(bytes)); }

std::string encode(const UnitResult& result) {
  Json findings = Json::array();
  for (const Finding& finding : result.findings)
    findings.push_back(Json::array({finding.row, finding.evidence}));
  return bytes_of(
      Json::array({as_json(result.unit), findings, result.solve_seconds, result.analysis_seconds}));
}

UnitResult decode_result(std::string_view bytes) {
  const Json json = Json::from_cbor(bytes);
  UnitResult result{as_unit(json[0]), {}, json[2], json[3]};
  for (const Json& finding : json[1]) result.findings.push_back({finding[0], finding[1]});
  return result;
}

}  // namespace snmf
