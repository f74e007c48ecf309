#include <png.h>

#include <stdexcept>

#include "formats/image_modules.hpp"

void fringe_encode_png(const std::uint8_t* pixels, int width, int height, std::string& file) {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(width),
                  .height = static_cast<png_uint_32>(height),
                  .format = PNG_FORMAT_GRAY};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  file.resize(size);
  if (png_image_write_to_memory(&image, file.data(), &size, 0, pixels, 0, nullptr) == 0)
    throw std::runtime_error(std::string("cannot make a PNG: ") + image.message);
  file.resize(size);
}
