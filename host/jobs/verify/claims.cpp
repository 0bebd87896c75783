#include "host/jobs/verify/claims.hpp"

#include <fmt/ranges.h>

#include "host/core/hash.hpp"
#include "host/io/arrays/npy.hpp"
#include "host/io/folder.hpp"
#include "host/results/output_folder.hpp"

namespace snmf {
namespace {

/// These tell how the job ran, and claim nothing about its result.
bool is_record_of_the_run(std::string_view key) {
  static const std::set<std::string_view> keys{"format_version",
                                               "version",
                                               "seed",
                                               "device",
                                               "device_description",
                                               "device_reason",
                                               "path",
                                               "threads",
                                               "wave_size",
                                               "gpus",
                                               "ranks",
                                               "solve_seconds",
                                               "reading",
                                               "normalize",
                                               "cell",
                                               "instance",
                                               "analysis_seconds",
                                               "image_shape",
                                               "image_order",
                                               "color",
                                               "images_are_rows",
                                               "white",
                                               "features_are_labelled"};
  return keys.contains(key);
}

std::string line_of(const char* heading, const std::vector<std::string>& keys,
                    std::vector<std::string> files) {
  if (!keys.empty()) files.insert(files.begin(), fmt::format("in summary.json, {}", fmt::join(keys, ", ")));
  return files.empty() ? "" : fmt::format("{}: {}\n", heading, fmt::join(files, "; "));
}

}  // namespace

Claims::Claims(std::filesystem::path folder) : folder_(std::move(folder)) {
  if (!has("summary.json") && has("witness_W.npy")) return;
  summary_ = read_summary(folder_);
  config_ = read_json_object(folder_ / "config.json", std::uintmax_t{16} << 20);
}

bool Claims::has(const std::string& file) const { return std::filesystem::is_regular_file(folder_ / file); }

Matrix Claims::array(const std::string& file) const { return Matrix(open_npy(folder_ / file).load().view()); }

checker::Sides Claims::sides(const std::string& prefix, const std::string& suffix) const {
  const auto name = [&](char side) { return fmt::format("{}{}{}.npy", prefix, side, suffix); };
  checker::Sides sides{array(name('W')), array(name('H')).transposed()};
  if (sides[0].columns() != sides[1].columns())
    refuse_file(folder_, fmt::format("has a {} and a {} of different ranks", name('W'), name('H')));
  return sides;
}

Json Claims::stated(std::string key) const {
  std::ranges::replace(key, '.', '/');
  return summary_.value(Json::json_pointer("/" + key), Json());
}

void Claims::confirm(const std::string& key, const Json& value) {
  const Json said = stated(key);
  require_claim(said.is_null() || said == value, "{} is {} in summary.json, but should be {}", key,
                brief(said), brief(value));
  vouch_for(key);
}

void Claims::confirm_near(const std::string& key, double value, double tolerance) {
  const Json said = stated(key);
  const bool is_near = said.is_number() && std::abs(said.get<double>() - value) <= tolerance;
  confirm(key, is_near ? said : Json(value));
}

std::vector<std::string> Claims::edited_files() const {
  if (!has(kManifest)) return {};
  const Json hashes = read_json_object(folder_ / kManifest).value("hashes", Json::object());
  std::vector<std::string> edited;
  for (const std::string& name : files_written_in(folder_)) {
    if (!hashes.contains(name)) continue;
    const Json& known = hashes[name];
    if (std::find(known.begin(), known.end(), hash_of_stream(open_file(folder_ / name))) == known.end())
      edited.push_back(name);
  }
  return edited;
}

std::vector<std::string> Claims::keys(bool are_vouched) const {
  std::vector<std::string> names;
  for (const auto& [key, value] : summary_.items()) {
    if (is_record_of_the_run(key) || value.is_null()) continue;
    const auto first_part = vouched_.lower_bound(key + ".");
    const bool has_parts = first_part != vouched_.end() && first_part->starts_with(key + ".");
    if (!has_parts || !value.is_object()) {
      if (vouched_.contains(key) == are_vouched) names.push_back(key);
      continue;
    }
    for (const auto& [part, ignored] : value.items()) {
      const std::string name = fmt::format("{}.{}", key, part);
      if (vouched_.contains(name) == are_vouched) names.push_back(name);
    }
  }
  return names;
}

std::vector<std::string> Claims::files(bool are_vouched) const {
  std::set<std::string> present;
  const std::set<std::filesystem::path> drawn{".svg", ".png", ".html"};
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    const std::string name =
        drawn.contains(entry.path().extension()) ? "the report and its figures" : entry.path().filename();
    if (!name.starts_with('.') && name != "summary.json" && name != kStoreName) present.insert(name);
  }
  std::vector<std::string> names;
  for (const std::string& name : present) {
    if (const auto rest = rests_.find(name); rest != rests_.end()) {
      names.push_back(are_vouched ? "part of " + name : fmt::format("in {}, {}", name, rest->second));
    } else if (vouched_.contains(name) == are_vouched) {
      names.push_back(name);
    }
  }
  return names;
}

std::string Claims::account() const {
  return line_of("checked", keys(true), files(true)) + line_of("cannot check", keys(false), files(false)) +
         line_of("edited since snmf wrote them", {}, edited_files());
}

}  // namespace snmf
