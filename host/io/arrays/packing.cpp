#include "host/io/arrays/packing.hpp"

#include <fmt/format.h>

#include <map>

#include "host/io/tables/cell.hpp"

namespace snmf {

double netcdf_default_fill(const std::string& code) {
  static const std::map<std::string, double> fills{{"i2", -32767},     {"u2", 65535},    {"i4", -2147483647},
                                                   {"u4", 4294967295}, {"i8", -0x1p63},  {"u8", 0x1p64},
                                                   {"f4", 0x1.ep122},  {"f8", 0x1.ep122}};
  return fills.contains(code) ? fills.at(code) : NAN;
}

Packing::Packing(std::string code, const std::function<Attribute(const char*)>& attribute, bool is_netcdf)
    : code_(std::move(code)) {
  const std::string is_unsigned = attribute("_Unsigned").text;
  flips_sign_ = (code_.starts_with('i') && is_one_of(is_unsigned, {"true"})) ||
                (code_.starts_with('u') && is_one_of(is_unsigned, {"false"}));
  for (const double value : attribute("scale_factor").numbers) scale_ = value;
  for (const double value : attribute("add_offset").numbers) offset_ = value;
  absent_ = attribute("_FillValue").numbers;
  if (absent_.empty() && is_netcdf && !std::isnan(netcdf_default_fill(code_)))
    absent_.push_back(netcdf_default_fill(code_));
  std::ranges::copy(attribute("missing_value").numbers, std::back_inserter(absent_));
  for (double& value : absent_) value = as_meant(value);
  read_range(attribute);
}

void Packing::read_range(const std::function<Attribute(const char*)>& attribute) {
  const auto bound = [&](const Attribute& from, double number) {
    // A range of packed integers that is given in floats is one of their values, as in NCEP's files.
    const bool is_unpacked = from.is_floating && !code_.starts_with('f') && is_scaled();
    return is_unpacked ? std::round((number - offset_) / scale_) : as_meant(number);
  };
  if (const Attribute range = attribute("valid_range"); range.numbers.size() == 2) {
    std::tie(least_, most_) = std::minmax({bound(range, range.numbers[0]), bound(range, range.numbers[1])});
    return;
  }
  if (const Attribute least = attribute("valid_min"); !least.numbers.empty())
    least_ = bound(least, least.numbers[0]);
  if (const Attribute most = attribute("valid_max"); !most.numbers.empty())
    most_ = bound(most, most.numbers[0]);
}

/// A number in the stored type, with the sign that `_Unsigned` gives it.
double Packing::as_meant(double stored) const {
  if (!flips_sign_) return code_ == "f4" ? static_cast<float>(stored) : stored;
  const double period = std::ldexp(1.0, 8 * (code_[1] - '0'));
  if (code_[0] == 'i') return stored < 0 ? stored + period : stored;
  return stored >= period / 2 ? stored - period : stored;
}

double Packing::value_of(double stored) const {
  const double number = as_meant(stored);
  const bool is_missing = number < least_ || number > most_ || std::ranges::count(absent_, number) > 0;
  return is_missing ? NAN : number * scale_ + offset_;
}

EntryPointer Packing::held(EntryPointer stored) const {
  if (is_scaled() || std::holds_alternative<double*>(stored)) return static_cast<double*>(nullptr);
  return is_plain() ? stored : static_cast<float*>(nullptr);
}

void Packing::unpack(EntryPointer entries, Index count) const {
  if (is_plain()) return;
  const auto convert = [&]<class T>(T* first) {
    std::transform(first, first + count, first, [&](T stored) { return static_cast<T>(value_of(stored)); });
  };
  std::visit(convert, entries);
}

std::vector<std::string> Packing::notes() const {
  std::vector<std::string> notes;
  if (flips_sign_) notes.emplace_back(code_[0] == 'i' ? "unsigned" : "signed");
  if (!absent_.empty()) notes.push_back(fmt::format("{:g} is missing", absent_.front()));
  if (has_range()) notes.push_back(fmt::format("missing unless from {:g} to {:g}", least_, most_));
  if (is_scaled()) notes.push_back(fmt::format("times {:g}, plus {:g}", scale_, offset_));
  return notes;
}

}  // namespace snmf
