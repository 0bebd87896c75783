// certificate.json. Its format is in docs/proofs.md.
#include <climits>

#include <nlohmann/json.hpp>

#include "host/checker/interval.hpp"

namespace snmf::checker {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormat = 1;
/// In the order of Theorem.
constexpr std::array kTheorems{"rank_one", "rank_two", "pure_partner", "sphere", "scattered", "vectors"};
constexpr std::array kSideNames{"W", "H"};

template <std::size_t Count>
int place_of(const Json& name, const std::array<const char*, Count>& names) {
  const auto found = std::ranges::find(names, name.get<std::string>());
  require(found != names.end(), "it names an unknown theorem or side");
  return static_cast<int>(found - names.begin());
}

int index_from(const Json& number) {
  require(number.is_number_unsigned() && number <= INT_MAX, "an index is not a whole number in range");
  return number;
}

Json bases_json(const std::vector<int>& fan, Index rank) {
  Json bases = Json::array();
  for (auto first = fan.begin(); first != fan.end(); first += rank - 1)
    bases.push_back(std::vector(first, first + rank - 1));
  return bases;
}

std::vector<int> fan_from(const Json& bases, Index rank) {
  std::vector<int> fan;
  for (const Json& basis : bases) {
    require(basis.is_array() && std::ssize(basis) == rank - 1, "a basis does not have rank - 1 lines");
    for (const Json& line : basis) fan.push_back(index_from(line));
  }
  return fan;
}

void add_enclosure(Json& json, const char* key, const Enclosure& enclosure, Index rank) {
  if (!enclosure.pure.empty()) json[key]["pure"] = enclosure.pure;
  if (!enclosure.fan.empty()) json[key]["fan"] = bases_json(enclosure.fan, rank);
  for (const WeightedPair& pair : enclosure.pairs)
    json[key]["pairs"].push_back({pair.first, pair.second, pair.weight});
}

Enclosure enclosure_from(const Json& certificate, const char* key, Index rank) {
  Enclosure enclosure;
  if (!certificate.contains(key)) return enclosure;
  const Json& json = certificate[key];
  require(json.is_object() && json.size() == 1, "an enclosure must be one of pure, fan and pairs");
  enclosure.fan = fan_from(json.value("fan", Json()), rank);
  for (const Json& line : json.value("pure", Json())) enclosure.pure.push_back(index_from(line));
  for (const Json& pair : json.value("pairs", Json()))
    enclosure.pairs.push_back({index_from(pair.at(0)), index_from(pair.at(1)), pair.at(2)});
  return enclosure;
}

}  // namespace

std::string to_text(const Certificate& certificate, Index rank) {
  Json json{{"format", kFormat}, {"theorem", kTheorems.at(static_cast<int>(certificate.theorem))}};
  if (certificate.theorem != Theorem::kVectors) json["side"] = kSideNames.at(certificate.side);
  if (!certificate.sums.empty()) json["sums"] = certificate.sums;
  add_enclosure(json, "own", certificate.own, rank);
  add_enclosure(json, "partner", certificate.partner, rank);
  for (const VectorProof& proof : certificate.vectors) {
    Json entry{{"side", kSideNames.at(proof.side)}, {"component", proof.component}, {"line", proof.line}};
    if (!proof.cut.empty()) entry["cut"] = proof.cut;
    entry["fan"] = bases_json(proof.fan, rank);
    json["vectors"].push_back(std::move(entry));
  }
  return json.dump() + "\n";
}

Certificate from_text(const std::string& text, Index rank) {
  // The library copies nested values by recursion, which a very deep one would overflow.
  const auto is_shallow = [](int depth, Json::parse_event_t, const Json&) {
    return require(depth <= 6, "it is nested too deeply"), true;
  };
  try {
    const Json json = Json::parse(text, is_shallow);
    require(json.at("format") == kFormat, "its format is not one that this version knows");
    Certificate certificate{static_cast<Theorem>(place_of(json.at("theorem"), kTheorems)), 0,
                            enclosure_from(json, "own", rank), enclosure_from(json, "partner", rank),
                            json.value("sums", std::vector<double>())};
    if (certificate.theorem != Theorem::kVectors) certificate.side = place_of(json.at("side"), kSideNames);
    for (const Json& entry : json.value("vectors", Json())) {
      certificate.vectors.push_back({place_of(entry.at("side"), kSideNames),
                                     index_from(entry.at("component")), index_from(entry.at("line")),
                                     entry.value("cut", std::vector<double>()),
                                     fan_from(entry.at("fan"), rank)});
    }
    return certificate;
  } catch (const Json::exception& error) {
    throw Refusal(std::string("it is not a certificate: ") + error.what());
  }
}

}  // namespace snmf::checker
