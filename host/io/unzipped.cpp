#include "host/io/unzipped.hpp"

#include <zlib.h>

#include "host/core/files.hpp"
#include "host/io/limits.hpp"

namespace snmf {

Unzipped::Unzipped(std::filesystem::path path) : path_(std::move(path)), file_(nullptr, gzclose) {
  open_file(path_);
  file_.reset(gzopen(path_.c_str(), "rb"));
  if (!file_) refuse_file(path_, "cannot be read");
}

std::size_t Unzipped::read(char* out, std::size_t count) {
  const std::size_t got = gzfread(out, 1, count, file_.get());
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status != Z_OK)
    refuse_file(path_, status == Z_BUF_ERROR ? "is truncated" : "is damaged, or could not be read");
  check_expansion(path_, static_cast<double>(gzoffset(file_.get())),
                  static_cast<double>(gztell(file_.get())));
  return got;
}

}  // namespace snmf
