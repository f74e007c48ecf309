#include <fitsio.h>

#include <cmath>
#include <numbers>
#include <stdexcept>

#include "formats/image_modules.hpp"

void fringe_fits_header(const fringe::ImageFrame& frame, std::string& header) {
  // Each call does nothing once `status` is set.
  int status = 0;
  fitsfile* file = nullptr;
  fits_create_file(&file, "mem://", &status);
  std::array<long, 2> one_pixel{1, 1};
  fits_create_img(file, DOUBLE_IMG, 2, one_pixel.data(), &status);
  const auto text = [&](const char* key, const char* value, const char* comment = "") {
    fits_write_key_str(file, key, value, comment, &status);
  };
  const auto number = [&](const char* key, double value, const char* comment = "") {
    fits_write_key_dbl(file, key, value, -17, comment, &status);
  };
  const double pixel_deg = frame.pixel_rad * 180 / std::numbers::pi;
  const double ra_deg = std::fmod(frame.centre_deg[0], 360);
  const int centre = frame.side / 2;
  text("CTYPE1", "RA---SIN");
  number("CRPIX1", frame.side - centre);
  number("CRVAL1", ra_deg < 0 ? ra_deg + 360 : ra_deg, "The phase centre");
  number("CDELT1", -pixel_deg);
  text("CUNIT1", "deg");
  text("CTYPE2", "DEC--SIN");
  number("CRPIX2", centre + 1);
  number("CRVAL2", frame.centre_deg[1]);
  number("CDELT2", pixel_deg);
  text("CUNIT2", "deg");
  number("LONPOLE", 180, "The default differs at the pole");
  text("RADESYS", "FK5");
  number("EQUINOX", 2000);
  text("ORIGIN", "fringebench", "Uniform weights; not normalised");

  // The caller's threads write the pixels, so the library must not allocate them.
  const auto set_side = [&](int side) {
    for (const char* key : {"NAXIS1", "NAXIS2"}) fits_modify_key_lng(file, key, side, "&", &status);
  };
  set_side(frame.side);
  char* cards = nullptr;
  int count = 0;
  fits_hdr2str(file, 0, nullptr, 0, &cards, &count, &status);
  if (status == 0) header = cards;
  fits_free_memory(cards, &status);
  set_side(1);
  fits_close_file(file, &status);
  if (status == 0) return;
  std::array<char, FLEN_STATUS> reason{};
  fits_get_errstatus(status, reason.data());
  throw std::runtime_error(std::string("cannot make a FITS header: ") + reason.data());
}
