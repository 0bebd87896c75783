// Units and their results as bytes, for other processes.
#pragma once

#include "host/methods/study/unit.hpp"

namespace snmf {

std::string encode(const Unit& unit);
std::string encode(const UnitResult& result);
Unit decode_unit(std::string_view bytes);
UnitResult decode_result(std::string_view bytes);

}  // namespace snmf
