#pragma once

#include <string>

namespace snmf::python {

/// The jobs' messages name the command's flags. Here "--row-labels yes" becomes row_labels="yes".
std::string with_arguments_for_flags(std::string message);

}  // namespace snmf::python
