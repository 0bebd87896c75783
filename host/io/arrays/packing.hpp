// netCDF's conventions for what an array's stored numbers mean.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "host/io/loaded_matrix.hpp"

namespace snmf {

/// What netCDF writes where nothing was stored, by NumPy's type code. NaN for bytes, whose every value may be
/// data.
double netcdf_default_fill(const std::string& code);

/// value = stored * scale + offset, unless the stored number is a fill value or lies outside the valid range.
class Packing {
 public:
  /// All empty if the array has no such attribute.
  struct Attribute {
    std::vector<double> numbers;
    bool is_floating = false;
    std::string text;
  };

  /// `code` is the stored type. Only in a netCDF file does a fill value go without saying.
  Packing(std::string code, const std::function<Attribute(const char* name)>& attribute, bool is_netcdf);

  /// The smallest type that holds the values, and NaN if need be.
  [[nodiscard]] EntryPointer held(EntryPointer stored) const;

  /// In place, on entries of the type that `held` gives.
  void unpack(EntryPointer entries, Index count) const;

  /// Phrases for the user.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  [[nodiscard]] bool is_scaled() const { return scale_ != 1 || offset_ != 0; }
  [[nodiscard]] bool has_range() const { return least_ > -HUGE_VAL || most_ < HUGE_VAL; }
  [[nodiscard]] bool is_plain() const {
    return absent_.empty() && !is_scaled() && !has_range() && !flips_sign_;
  }
  [[nodiscard]] double as_meant(double stored) const;
  [[nodiscard]] double value_of(double stored) const;
  void read_range(const std::function<Attribute(const char* name)>& attribute);

  std::string code_;
  /// `_Unsigned` contradicts the stored type.
  bool flips_sign_ = false;
  double scale_ = 1;
  double offset_ = 0;
  // These three are stored numbers, after `as_meant`.
  std::vector<double> absent_;
  double least_ = -HUGE_VAL;
  double most_ = HUGE_VAL;
};

}  // namespace snmf
