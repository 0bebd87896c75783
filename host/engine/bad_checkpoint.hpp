#pragma once

#include "snmf/errors.hpp"

namespace snmf {

/// Saved state is damaged, or is another job's. Whoever kept it can say where it lies.
class BadCheckpoint : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace snmf
