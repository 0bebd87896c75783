#include "host/io/images/image_list.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <span>

#include "host/core/files.hpp"
#include "host/core/spelling.hpp"
#include "host/io/folder.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

/// macOS adds a folder of its own to a zip file.
bool is_hidden(const fs::path& name) {
  return std::ranges::any_of(name, [](const fs::path& part) {
    return (part.native().starts_with('.') && part != "." && part != "..") || part == "__MACOSX";
  });
}

std::string without_leading_dot(const std::string& name) {
  return name.substr(name.starts_with("./") ? 2 : 0);
}

void sort_naturally(std::vector<ListedImage>& images) {
  std::vector<std::pair<std::string, std::size_t>> keys;
  keys.reserve(images.size());
  for (const ListedImage& image : images) keys.emplace_back(natural_key(image.name), keys.size());
  std::ranges::sort(keys);
  std::vector<ListedImage> sorted;
  sorted.reserve(images.size());
  for (const auto& [key, place] : keys) sorted.push_back(std::move(images[place]));
  images = std::move(sorted);
}

/// Throws InputError with a heading and a list, which is cut short if it is very long.
[[noreturn]] void refuse_each(const FileSet& files, const std::string& heading,
                              const std::vector<std::string>& lines) {
  constexpr std::size_t kMostListed = 1000;
  refuse_file(
      files.path(),
      fmt::format(
          "{}\n  {}{}", heading,
          fmt::join(std::span(lines).first(std::min(lines.size(), kMostListed)), "\n  "),
          lines.size() > kMostListed ? fmt::format("\n  ... and {} more", lines.size() - kMostListed) : ""));
}

}  // namespace

Image ListedImage::decode(const FileSet::Bytes& bytes, Decode wanted) {
  try {
    Image image = decode_image({name, bytes()}, wanted);
    header = {image.shape, image.white, image.is_colour};
    return image;
  } catch (const InputError& error) {
    header = {};
    fault = error.what();
    return {};
  }
}

ImageList list_images(const FileSet& files, Index most_decoded, Decode wanted) {
  std::deque<ListedImage> found;
  std::vector<std::string> others;
  std::mutex results_turn;
  std::set<std::string> results;
  files.walk([&](Index place, const std::string& stored) -> FileSet::Work {
    std::string name = without_leading_dot(stored);
    const fs::path path = name;
    if (path.filename() == kManifest) {
      return [&, path](const FileSet::Bytes& bytes) {
        const std::set<std::string> written = files_named_in(bytes());
        const std::scoped_lock lock(results_turn);
        for (const std::string& each : written) results.insert(path.parent_path() / each);
      };
    }
    if (is_hidden(path) && !files.is_one_file()) return nullptr;
    if (!is_image_name(path)) return others.push_back(std::move(name)), nullptr;
    ListedImage& image = found.emplace_back(ListedImage{place, std::move(name)});
    if (std::ssize(found) > most_decoded) return nullptr;
    return [&image, wanted](const FileSet::Bytes& bytes) { image.decode(bytes, wanted); };
  });

  ImageList list;
  for (const std::string& name : others) {
    if (!results.contains(name)) list.left_out.push_back(name + " is no image");
  }
  std::vector<ListedImage> images(std::move_iterator(found.begin()), std::move_iterator(found.end()));
  sort_naturally(images);
  for (std::size_t i = 0; i < images.size(); ++i) {
    // A file that is added to a tar archive again replaces the earlier one.
    if (i + 1 < images.size() && images[i].name == images[i + 1].name) {
      list.left_out.push_back(images[i].name + " is replaced by a later member of that name");
    } else if (!results.contains(images[i].name)) {
      list.images.push_back(std::move(images[i]));
    }
  }
  if (list.images.empty()) {
    refuse_file(files.path(),
                fmt::format("holds no {} images ({} other files){}", kImageFormats, others.size(),
                            fs::is_directory(files.path()) ? "" : "; unpack it to read anything else"));
  }
  return list;
}

void require_readable(const FileSet& files, const std::vector<ListedImage>& images) {
  std::vector<std::string> faults;
  for (const ListedImage& image : images) {
    if (!image.fault.empty()) faults.push_back(image.fault);
  }
  if (faults.empty()) return;
  if (is_image_name(files.path()) && images.size() == 1) throw InputError(faults[0]);
  refuse_each(
      files,
      fmt::format(
          "has images that cannot be read, {} of {}; mend or move them{}", faults.size(), images.size(),
          faults.size() < images.size() ? ", or leave them out with " + setting_on("skip_unreadable") : ""),
      faults);
}

Image usual_header(const std::vector<ListedImage>& images) {
  std::map<std::pair<Index, Index>, Index> sizes;
  std::map<Index, Index> whites;
  for (const ListedImage& image : images) {
    if (image.header.shape.rows > 0)
      ++sizes[{image.header.shape.rows, image.header.shape.columns}], ++whites[image.header.white];
  }
  if (sizes.empty()) return {};
  const auto commonest = [](const auto& counts) {
    return std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })->first;
  };
  return {{commonest(sizes).first, commonest(sizes).second}, commonest(whites)};
}

void require_alike(const FileSet& files, const std::vector<ListedImage>& images, bool in_size) {
  const Image usual = usual_header(images);
  const auto require_same = [&](const auto& describe, std::string_view remedy) {
    const std::string expected = describe(usual);
    std::vector<std::string> odd;
    for (const ListedImage& image : images) {
      if (const std::string found = describe(image.header); found != expected)
        odd.push_back(fmt::format("{} is {}", image.name, found));
    }
    if (odd.empty()) return;
    refuse_each(files,
                fmt::format("has {} images that are {}, and {} that are not; move those away, or {}",
                            images.size() - odd.size(), expected, odd.size(), remedy),
                odd);
  };
  if (in_size) {
    require_same(
        [](const Image& each) {
          return fmt::format("{} wide and {} high", each.shape.columns, each.shape.rows);
        },
        "bring all to one size with " + setting("resize", "HEIGHTxWIDTH"));
  }
  require_same([](const Image& each) { return fmt::format("white at {}", each.white); }, "convert them");
}

}  // namespace snmf
