// State as bytes, for stores and messages: CBOR, with each struct's fields by name. Stores keep these bytes,
// so a field's name and an enum's values are part of the format.
#pragma once

#include <nlohmann/json.hpp>

#include "host/core/checks.hpp"
#include "host/solve/running_restart.hpp"
#include "host/uniqueness/restart_tally.hpp"

namespace snmf {

/// Entries are floats if that is exact, which halves a float32 job's checkpoints, and else doubles.
void to_json(nlohmann::json& json, const Matrix& matrix);
void from_json(const nlohmann::json& json, Matrix& matrix);
/// Makes an encoded tally's factors about a quarter smaller, if they are large. It is for a tally that a
/// store keeps for good.
void compress_tally(nlohmann::json& tally, int threads);

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RestartRecord, restart, relative_error, iterations, status,
                                   dead_components, misfit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TracePoint, iteration, misfit, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RestartCounts, agreeing, rival, worse, unconverged, unexamined, failed)

namespace kernels {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SlotImage, restart, factors, solver_state, previous,
                                                lag_state, steps_taken, followers, products)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Convergence, errors, gain)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Basis, w, previous, first, loss, streak)

}  // namespace kernels

void to_json(nlohmann::json& json, const Climb& climb);
void from_json(const nlohmann::json& json, Climb& climb);
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Refinement, stage, is_between_stages, has_gained,
                                                replacements, has_one_replacement, needs_float64, kept,
                                                kept_is_float64, steady, kept_steady)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RunningRestart, image, iteration, convergence, has_ended,
                                                record, trace, refinement, climb)

// Some keys of these two are not their fields' names, but stores have them so.
template <class AnyGroup, class F>
void for_each_stored_field_of_group(AnyGroup& group, F f) {
  f("state", group.state), f("factors", group.factors), f("error", group.error),
      f("is_known", group.is_known);
  f("reach", group.basin_radius), f("restarts", group.restarts), f("sampled", group.sampled);
  f("leader", group.best_restart);
}

template <class AnyTally, class F>
void for_each_stored_field_of_tally(AnyTally& tally, F f) {
  f("groups", tally.groups), f("ungrouped", tally.ungrouped), f("lowest_unexamined", tally.lowest_unexamined);
  f("restarts", tally.restarts), f("iterations", tally.iterations), f("recovered", tally.recovered);
  f("spent", tally.polishes_used), f("best", tally.best), f("best_factors", tally.best_factors);
  f("best_trace", tally.best_trace), f("planted_error", tally.planted_error);
}

inline void to_json(nlohmann::json& json, const Group& group) {
  for_each_stored_field_of_group(group, [&](const char* key, const auto& field) { json[key] = field; });
}
inline void from_json(const nlohmann::json& json, Group& group) {
  for_each_stored_field_of_group(group, [&](const char* key, auto& field) { json.at(key).get_to(field); });
}
inline void to_json(nlohmann::json& json, const RestartTally& tally) {
  for_each_stored_field_of_tally(tally, [&](const char* key, const auto& field) { json[key] = field; });
  json["errors"] = tally.errors, json["seconds"] = tally.seconds;
}
inline void from_json(const nlohmann::json& json, RestartTally& tally) {
  for_each_stored_field_of_tally(tally, [&](const char* key, auto& field) { json.at(key).get_to(field); });
  tally.errors = json.value("errors", double{NAN}), tally.seconds = json.value("seconds", double{NAN});
}

std::string cbor_of(const nlohmann::json& json);

template <class Value>
std::string to_bytes(const Value& value) {
  return cbor_of(value);
}

inline std::string to_bytes(const RestartTally& tally) {
  nlohmann::json json = tally;
  compress_tally(json, 1);
  return cbor_of(json);
}

template <class Value>
Value from_bytes(std::string_view bytes) {
  try {
    return nlohmann::json::from_cbor(bytes).get<Value>();
  } catch (const nlohmann::json::exception&) {
    throw BadCheckpoint("the checkpoint is damaged (it cannot be decoded)");
  }
}

}  // namespace snmf
