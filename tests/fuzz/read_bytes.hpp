#pragma once

#include <array>
#include <fstream>

#include "host/io/input.hpp"
#include "host/io/text/documents.hpp"
#include "snmf/errors.hpp"

namespace snmf::test {

/// The first byte picks the file's extension, and the rest is the file. Only a refusal may be thrown.
/// An image is known by its bytes, so f.pgm reaches every decoder.
inline void read_or_refuse(std::string_view bytes, const std::filesystem::path& folder) {
  constexpr std::array kNames{"f.csv", "f.npy", "f.pgm", "f.mtx",  "f.idx",
                              "f.npz", "f.zip", "f.tar", "f.jsonl"};
  if (bytes.empty()) return;
  const std::filesystem::path path = folder / kNames.at(static_cast<unsigned char>(bytes[0]) % kNames.size());
  std::ofstream(path, std::ios::binary) << bytes.substr(1);
  try {
    if (path.extension() == ".jsonl")
      return static_cast<void>(read_documents({path, "text", "title"}, [](const Document&) {}));
    const Input input = open_input(path);
    // The commands plan their memory at this point.
    if (input.shape.cells() + static_cast<double>(input.shape.columns + input.nonzeros) < 1e6)
      static_cast<void>(input.load());
  } catch (const InputError&) {
    return;
  }
}

}  // namespace snmf::test
