// Which settings for reading apply to which inputs. One that does not apply is refused, never ignored.
#pragma once

#include "host/io/input.hpp"

namespace snmf {

/// Beside Input::format's values: a matrix that the caller holds in memory, and the input of a topics model.
inline constexpr const char* kArrayFormat = "array";
inline constexpr const char* kDocumentsFormat = "documents";

struct InputKind {
  std::string format;
  /// False if its columns are known to be no images.
  bool may_hold_images = true;
};

/// `key` is one of a config's keys for reading.
bool takes_setting(const InputKind& kind, std::string_view key);

/// Throws InputError, naming the setting, if `options` has one that this input does not take.
void check_scopes(const std::filesystem::path& path, const InputKind& kind, const ReadOptions& options);

}  // namespace snmf
