#pragma once

#include <memory>
#include <stdexcept>

#include "snmf/export.hpp"

namespace snmf {

/// Bad data or settings. The message gives the place, the value and the remedy.
class SNMF_API InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Result;

/// The caller asked a running job to stop.
class SNMF_API Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}

  /// From `factorize`, if it had any factors yet: the best of them, with no verdict.
  std::shared_ptr<const Result> so_far;
};

}  // namespace snmf
