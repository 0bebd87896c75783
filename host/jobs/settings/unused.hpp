// When a setting has no use, and what the user is told. If the other settings leave it none, it is refused.
// If the data or the machine does, it gets a note, so that one script can serve many inputs and machines.
#pragma once

#include <string>
#include <vector>

#include "host/core/json.hpp"
#include "snmf/factorize.hpp"

namespace snmf {

/// Throws InputError if `typed`, the part of the settled `config` that its user wrote, asks for something
/// that the other settings rule out. A default value asks for nothing, unless it is "on".
void refuse_unused(const Json& config, const Json& typed);

/// What is known of a fit once its data is loaded.
struct FitFacts {
  DataSize size;
  Plan plan;
};

/// A note for each setting that differs from its default and has no use, as far as the config shows that.
std::vector<std::string> notes_on_unused(const Json& config);
/// The same, and a note for each that this data or this plan leaves without a use.
std::vector<std::string> notes_on_unused(const Json& config, const FitFacts& fit);

/// Whether a fit really has `momentum`, `refine` and `unit_norm`, for its summary.
Json switches_in_force(const Json& config);

}  // namespace snmf
