// A user's own planted factors: a stack of W and a stack of H, with one of each for every instance.
#pragma once

#include "host/jobs/context.hpp"
#include "kernels/backend.hpp"

namespace snmf {

class PlantedStacks {
 public:
  /// Loads and checks `planted_w` and `planted_h`. Throws InputError.
  PlantedStacks(const Json& config, const JobContext& context);

  /// Fills in what the stacks decide: the grid's shapes, any sparseness that all of a side's vectors have,
  /// and the number of instances. Throws InputError if the config asks for what they cannot give.
  void complete(Json& config) const;
  [[nodiscard]] kernels::Factors at(Index instance) const;
  [[nodiscard]] std::string hash() const;

 private:
  void complete_sparseness(kernels::Side side, Index instances, Json& grid) const;

  /// By Side: a column for each instance, holding its matrix column by column.
  std::array<LoadedMatrix, 2> stacks_;
  std::array<Shape, 2> shapes_;
};

}  // namespace snmf
