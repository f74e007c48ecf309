#include <fitsio.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <stdexcept>

#include "formats/image_modules.hpp"

namespace {

// Each call of the library does nothing once its `status` is set.
void check(int status) {
  if (status == 0) return;
  std::array<char, FLEN_STATUS> reason{};
  fits_get_errstatus(status, reason.data());
  throw std::runtime_error(reason.data());
}

struct Close {
  void operator()(fitsfile* file) const {
    int status = 0;
    fits_close_file(file, &status);
  }
};

fringe::FitsContents contents_of(fitsfile* file) {
  int status = 0, count = 0;
  fringe::FitsContents contents;
  fits_get_img_dim(file, &count, &status);
  std::vector<LONGLONG> axes(count);
  fits_get_img_sizell(file, count, axes.data(), &status);
  contents.axes.assign(axes.begin(), axes.end());
  fits_get_hdrspace(file, &count, nullptr, &status);
  check(status);
  for (int index = 1; index <= count; ++index) {
    std::array<char, FLEN_CARD> key{}, value{};
    // A card that cannot be parsed counts as absent.
    status = 0;
    fits_read_keyn(file, index, key.data(), value.data(), nullptr, &status);
    if (value[0] == '\'') fits_read_key_str(file, key.data(), value.data(), nullptr, &status);
    if (status == 0 && value[0] != 0) contents.cards.emplace(key.data(), value.data());
  }
  return contents;
}

}  // namespace

void fringe_fits_cards(const std::vector<fringe::FitsCard>& cards, std::string& text) {
  int status = 0;
  fitsfile* file = nullptr;
  fits_create_file(&file, "mem://", &status);
  check(status);
  const std::unique_ptr<fitsfile, Close> open(file);
  // The cards follow those of an image without pixels, and are deleted again.
  fits_create_img(file, BYTE_IMG, 0, nullptr, &status);
  int count = 0;
  fits_get_hdrspace(file, &count, nullptr, &status);
  for (const auto& [key, value, comment] : cards) {
    if (const auto* words = std::get_if<std::string>(&value)) {
      fits_write_key_str(file, key.c_str(), words->c_str(), comment.c_str(), &status);
    } else if (const auto* real = std::get_if<double>(&value)) {
      fits_write_key_dbl(file, key.c_str(), *real, -17, comment.c_str(), &status);
    } else {
      fits_write_key_lng(file, key.c_str(), std::get<std::int64_t>(value), comment.c_str(),
                         &status);
    }
    std::array<char, FLEN_CARD> record{};
    fits_read_record(file, count + 1, record.data(), &status);
    fits_delete_record(file, count + 1, &status);
    text += std::string(record.data()).append(80, ' ').substr(0, 80);
  }
  check(status);
}

void fringe_read_fits(const char* path, const fringe::FitsRoom& room) {
  int status = 0, axes = 0;
  fitsfile* file = nullptr;
  fits_open_diskfile(&file, path, READONLY, &status);
  check(status);
  const std::unique_ptr<fitsfile, Close> open(file);
  for (int kind = IMAGE_HDU; status == 0;) {
    if (kind == IMAGE_HDU) fits_get_img_dim(file, &axes, &status);
    if (axes > 0) break;
    fits_movrel_hdu(file, 1, &kind, &status);
  }
  if (status == END_OF_FILE) throw std::runtime_error("it holds no image");
  check(status);
  const fringe::FitsContents contents = contents_of(file);
  double* const pixels = room(contents);
  LONGLONG count = 1;
  for (const std::int64_t length : contents.axes) count *= length;
  // With zero itself, the library would not look for blanks.
  double blank = NAN;
  int has_blanks = 0;
  fits_read_img(file, TDOUBLE, 1, count, &blank, pixels, &has_blanks, &status);
  check(status);
  std::replace_if(
      pixels, pixels + count, [](double pixel) { return std::isnan(pixel); }, 0);
}
