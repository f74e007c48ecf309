// An image as raw doubles, as FITS, or as a preview in PNG. Faults throw InputError.
#pragma once

#include <memory>
#include <span>

#include "formats/image_modules.hpp"
#include "support/files.hpp"

namespace fringe {

enum class ImageFormat { raw, fits, png };

// By the end of the name, in any letter case.
ImageFormat image_format_of(const fs::path& path);

class ImageFile {
 public:
  virtual ~ImageFile() = default;
  // At most what the whole file takes.
  virtual std::uint64_t bytes() const = 0;
  // Takes whole rows, from any number of threads. They run from west to east, the first southmost.
  virtual void write(int first_row, std::span<const double> pixels) = 0;
  virtual void finish() {}
};

// Only FITS needs more of `frame` than its side.
std::unique_ptr<ImageFile> make_image_file(ImageFormat format, const ImageFrame& frame,
                                           const File& file);

}  // namespace fringe
