#include "host/io/images/image_set.hpp"

#include <limits>

#include "host/core/files.hpp"
#include "host/io/images/image_list.hpp"
#include "host/io/limits.hpp"
#include "host/io/subset.hpp"
#include "kernels/panels.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

/// From one layout into another of the same shape.
template <class From, class To>
void copy_image(const From* source, const ImageLayout& from, To* target, const ImageLayout& to) {
  if (from == to) return static_cast<void>(std::copy_n(source, to.size(), target));
  for (Index y = 0; y < to.shape.rows; ++y) {
    for (Index x = 0; x < to.shape.columns; ++x) {
      const auto at = [&](Index channel) { return source[from.place(y, x, channel % from.channels)]; };
      for (Index channel = 0; channel < to.channels; ++channel) {
        const double value = from.channels > to.channels ? luma(at(0), at(1), at(2)) : at(channel);
        target[to.place(y, x, channel)] = static_cast<To>(std::is_integral_v<To> ? std::round(value) : value);
      }
    }
  }
}

std::vector<std::string> names_of_images(const std::vector<ListedImage>& images) {
  std::vector<std::string> names(images.size());
  std::ranges::transform(images, names.begin(),
                         [](const ListedImage& image) { return label_of({image.name}); });
  return names;
}

/// Replaces `reading` with the record of the other files.
std::vector<ListedImage> chosen_images(const FileSet& files, ImageList list, const SideChoice& choice,
                                       Reading& reading) {
  reading = {};
  reading.left_out = std::move(list.left_out);
  std::vector<ListedImage> images;
  for (const Index place :
       chosen_columns(files.path(), choice, std::ssize(list.images), names_of_images(list.images), reading))
    images.push_back(std::move(list.images[place]));
  return images;
}

/// Reads only a few headers, to learn the images' size. To skip unreadable images, it must decode them all.
std::vector<ListedImage> readable_images(const FileSet& files, bool skips_unreadable,
                                         const SideChoice& choice, Reading& reading) {
  constexpr Index kEnoughHeaders = 64;
  constexpr Index kAll = std::numeric_limits<Index>::max();
  if (!skips_unreadable) {
    auto images = chosen_images(files, list_images(files, kEnoughHeaders, Decode::kHeader), choice, reading);
    if (usual_header(images).shape.rows > 0) return images;
  }
  auto images = chosen_images(files, list_images(files, kAll, Decode::kGrey), choice, reading);
  if (!skips_unreadable || usual_header(images).shape.rows == 0) require_readable(files, images);
  for (const ListedImage& image : images) {
    if (!image.fault.empty()) reading.left_out.push_back(image.fault);
  }
  std::erase_if(images, [](const ListedImage& image) { return !image.fault.empty(); });
  return images;
}

struct ImageSet {
  FileSet files;
  std::vector<ListedImage> images;
  ImageLayout layout;
  Index white;
  bool resizes;

  /// Decodes every image before throwing, so that one message lists all the bad ones.
  [[nodiscard]] LoadedMatrix load(EntryPointer entries, Storage keep) const {
    LoadedMatrix matrix = LoadedMatrix::allocate({layout.size(), std::ssize(images)}, false, keep, entries);
    std::vector<ListedImage> loaded = images;
    std::vector<Index> columns(std::ranges::max(images, {}, &ListedImage::place).place + 1, -1);
    for (Index j = 0; j < std::ssize(images); ++j) columns[images[j].place] = j, loaded[j].header = {};
    files.walk([&](Index place, const std::string&) -> FileSet::Work {
      if (place >= std::ssize(columns) || columns[place] < 0) return nullptr;
      return [&, j = columns[place]](const FileSet::Bytes& bytes) {
        Image image = loaded[j].decode(bytes, layout.channels == 3 ? Decode::kRgb : Decode::kGrey);
        if (image.pixels.empty() || image.white != white || (!resizes && image.shape != layout.shape)) return;
        const std::vector<std::uint16_t> pixels = resized(std::move(image), layout.shape);
        std::visit(
            [&](auto* data) {
              copy_image(pixels.data(), {layout.shape, layout.channels}, data + j * layout.size(), layout);
            },
            entries);
        if (j % (1 + kernels::kLargePanel / layout.size()) == 0) kernels::release(matrix.view());
      };
    });
    require_readable(files, loaded);
    require_alike(files, loaded, !resizes);
    if (loaded[0].header.white != white || (!resizes && loaded[0].header.shape != layout.shape))
      refuse_file(files.path(), "changed while it was read");
    return matrix;
  }
};

}  // namespace

Input open_image_set(const fs::path& path, const ImageOptions& options, const SideChoice& columns) {
  FileSet files(path);
  Input input;
  std::vector<ListedImage> images = readable_images(files, options.skips_unreadable, columns, input.reading);
  const Image usual = usual_header(images);
  const ImageLayout layout = options.layout(options.resize.value_or(usual.shape));
  // Compressed images inside a compressed archive expand twice, so check the total.
  if (!fs::is_directory(path))
    check_expansion(path, static_cast<double>(size_of_file(path)),
                    usual.shape.cells() * static_cast<double>(images.size()));
  const EntryPointer type = usual.white > 255 ? EntryPointer(static_cast<std::uint16_t*>(nullptr))
                                              : static_cast<std::uint8_t*>(nullptr);

  input.images = layout;
  input.white = usual.white;
  input.shape = {layout.size(), std::ssize(images)};
  input.entry_bytes = entry_bytes_of(type);
  // An image that has not been looked at may be in colour too.
  if (!options.is_rgb && std::ranges::any_of(images, [](const ListedImage& image) {
        return image.header.is_colour || image.header.shape.rows == 0;
      }))
    input.reading.notes.emplace_back("any colour turned to grey");
  if (options.resize) input.reading.notes.emplace_back("resized");
  if (!files.is_one_file()) input.labels.columns = names_of_images(images);
  const auto set = std::make_shared<const ImageSet>(
      ImageSet{std::move(files), std::move(images), layout, usual.white, options.resize.has_value()});
  input.read = [set, type](Storage keep) { return set->load(type, keep); };
  return input;
}

Input open_image(const fs::path& path, const ImageOptions& options) {
  Input input = open_image_set(path, {.resize = options.resize}, {});
  input.shape = std::exchange(input.images, std::nullopt).value_or(ImageLayout{}).shape;
  input.read = [shape = input.shape, read = input.read](Storage) {
    const auto column = std::make_shared<LoadedMatrix>(read(Storage::kInMemory));
    return LoadedMatrix(MatrixView::column_major(column->view().data(), shape), column);
  };
  return input;
}

Input with_image_layout(Input stack, const ImageOptions& options) {
  if (!stack.images || stack.images == options.layout(stack.images->shape)) return stack;
  const ImageLayout from = *stack.images;
  const ImageLayout to = options.layout(from.shape);
  if (from.channels > to.channels) stack.reading.notes.emplace_back("colour turned to grey");
  stack.images = to;
  stack.shape.rows = to.size();
  stack.is_mapped = false;
  stack.read = [read = stack.read, from, to](Storage keep) {
    const LoadedMatrix stored = read(keep);
    EntryPointer entries = std::visit(
        []<class T>(const T*) { return EntryPointer(static_cast<T*>(nullptr)); }, stored.view().data());
    LoadedMatrix matrix = LoadedMatrix::allocate({to.size(), stored.shape().columns}, false, keep, entries);
    for (Index j = 0; j < stored.shape().columns; ++j) {
      const Matrix image(stored.view().block(0, j, {from.size(), 1}));
      std::visit([&](auto* data) { copy_image(image.data(), from, data + j * to.size(), to); }, entries);
      if (j % (1 + kernels::kLargePanel / (1 + to.size())) == 0)
        kernels::release(stored.view()), kernels::release(matrix.view());
    }
    return matrix;
  };
  return stack;
}

}  // namespace snmf
