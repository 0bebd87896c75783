#include "host/solve/variants.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <sstream>

#include "snmf/errors.hpp"

namespace snmf {

kernels::Variants chosen_variants() {
  static const kernels::Variants chosen = [] {
    kernels::Variants variants;
    const std::map<std::string, bool*> switches{{"exact_sweep", &variants.exact_sweep},
                                                {"float_products", &variants.float_products},
                                                {"projection_in_memory", &variants.projection_in_memory},
                                                {"narrow_sweep", &variants.narrow_sweep}};
    const char* const text = std::getenv("SNMF_VARIANTS");
    std::istringstream names(text == nullptr ? "" : text);
    for (std::string name; std::getline(names, name, ',');) {
      if (!switches.contains(name)) {
        std::string known;
        for (const auto& each : switches) known += (known.empty() ? "" : ", ") + each.first;
        throw InputError(fmt::format("SNMF_VARIANTS has \"{}\"; use some of {}", name, known));
      }
      *switches.at(name) = true;
    }
    return variants;
  }();
  return chosen;
}

}  // namespace snmf
