#pragma once

#include "snmf/factorize.hpp"

namespace snmf {

struct CertifyOptions {
  /// Whether a second solution must keep the sparseness of each column of W, and of each row of H.
  bool fixed_w = false;
  bool fixed_h = false;
  /// Restarts in search of a second solution. Large factors get fewer, and the verdict says so.
  Index restarts = 256;
  std::uint64_t seed = 0;
  Resources resources;
  BandOptions bands = {};
};

/// Throws InputError if factors of these shapes cannot be certified.
SNMF_API void check_certification(Shape w, Shape h, const CertifyOptions& options);

/// Whether W and H are the only non-negative factors of their own product.
SNMF_API Verdict certify(const MatrixView& w, const MatrixView& h, const CertifyOptions& options,
                         const Monitor& monitor = {});

}  // namespace snmf
