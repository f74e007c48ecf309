#include "formats/sky_image_file.hpp"

#include <endian.h>
#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "support/installation.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

constexpr double degrees_per_rad = 180 / std::numbers::pi;
constexpr std::uint64_t fits_block_bytes = 2880;
constexpr std::uint64_t fits_header_bytes = 2 * fits_block_bytes;

// How many pixels along each axis stand behind one of the preview's.
int preview_factor(const ImageFrame& frame) {
  constexpr int most_pixels = 1024;
  return (std::max(frame.width, frame.height) + most_pixels - 1) / most_pixels;
}

// Each pixel is the brightest of a square of the image, so that no point source is lost.
template <class Real>
void write_preview(const ImageFrame& frame, std::span<const Real> pixels, const File& file) {
  const int factor = preview_factor(frame);
  const auto [width, height] = preview_size(frame);
  std::vector<Real> brightest(static_cast<std::size_t>(width) * height);
  for (int y = 0; y < frame.height; ++y, pixels = pixels.subspan(frame.width)) {
    Real* const cells = &brightest[static_cast<std::size_t>(y / factor) * width];
    for (int x = 0; x < frame.width; ++x)
      cells[x / factor] = std::max(cells[x / factor], pixels[x]);
  }
  const double peak = std::ranges::max(brightest);
  std::vector<std::uint8_t> grey(brightest.size());
  // Reversed, north is up and east to the left.
  std::ranges::transform(brightest, grey.rbegin(), [&](double value) {
    return peak > 0 ? std::lround(255 * std::asinh(10 * value / peak) / std::asinh(10)) : 0;
  });
  std::string encoded;
  libpng_module.function<decltype(fringe_encode_png)>("fringe_encode_png")(grey.data(), width,
                                                                           height, encoded);
  file.write_at(0, std::as_bytes(std::span(encoded)));
}

std::uint32_t big_endian(float pixel) { return htobe32(std::bit_cast<std::uint32_t>(pixel)); }
std::uint64_t big_endian(double pixel) { return htobe64(std::bit_cast<std::uint64_t>(pixel)); }

// FITS has east to the left, so each row is reversed.
template <class Stored, class Real>
void write_fits_plane(const ImageFrame& frame, std::span<const Real> pixels, const File& file,
                      std::uint64_t offset) {
  const std::size_t width = frame.width, step = std::max<std::size_t>(1, (1 << 18) / width) * width;
  parallel_for((pixels.size() + step - 1) / step, [&](std::size_t part) {
    const std::size_t first = part * step;
    std::vector<decltype(big_endian(Stored{}))> stored(std::min(step, pixels.size() - first));
    for (std::size_t row = 0; row < stored.size(); row += width) {
      for (std::size_t x = 0; x < width; ++x)
        stored[row + width - 1 - x] = big_endian(static_cast<Stored>(pixels[first + row + x]));
    }
    file.write_at(offset + first * sizeof(Stored), std::as_bytes(std::span(stored)));
  });
}

std::string iso_date(double mjd) {
  constexpr double unix_epoch_mjd = 40'587;
  const double milliseconds = std::round((mjd - unix_epoch_mjd) * 86'400'000);
  const double seconds = std::floor(milliseconds / 1000);
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:03.0f}",
                     fmt::gmtime(static_cast<std::time_t>(seconds)), milliseconds - 1000 * seconds);
}

}  // namespace

ImageFormat image_format_of(const fs::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (extension == ".fits") return ImageFormat::fits;
  return extension == ".png" ? ImageFormat::png : ImageFormat::raw;
}

std::array<int, 2> preview_size(const ImageFrame& frame) {
  const int factor = std::max(1, preview_factor(frame));
  return {(frame.width + factor - 1) / factor, (frame.height + factor - 1) / factor};
}

SkyImageFile::SkyImageFile(const fs::path& path, ImageFrame frame, std::string stokes,
                           bool in_double)
    : format_(image_format_of(path)),
      frame_(frame),
      stokes_(std::move(stokes)),
      in_double_(in_double),
      output_(path) {
  if (format_ != ImageFormat::fits) return;
  const std::uint64_t blocks =
      (stokes_.size() * plane_bytes() + fits_block_bytes - 1) / fits_block_bytes;
  const std::uint64_t bytes = fits_header_bytes + blocks * fits_block_bytes;
  require_disk(output_.file().path().parent_path(), static_cast<double>(bytes),
               fmt::format("a {} x {} image", frame.width, frame.height));
  output_.file().resize(bytes);
}

template <class Real>
void SkyImageFile::write(std::size_t plane, std::span<const Real> pixels) {
  if (format_ == ImageFormat::png) return write_preview(frame_, pixels, output_.file());
  const auto write_plane =
      in_double_ ? write_fits_plane<double, Real> : write_fits_plane<float, Real>;
  write_plane(frame_, pixels, output_.file(), fits_header_bytes + plane * plane_bytes());
}
template void SkyImageFile::write(std::size_t, std::span<const float>);
template void SkyImageFile::write(std::size_t, std::span<const double>);

std::vector<FitsCard> SkyImageFile::cards_for(const ImageHeader& header) const {
  const ObservationInfo& observation = header.observation;
  const auto [ra_deg, dec_deg] = observation.centre_deg.value();
  const auto [lowest_hz, highest_hz] = header.band_hz;
  const double pixel_deg = frame_.pixel_rad * degrees_per_rad;
  const auto integer = [](auto number) { return static_cast<std::int64_t>(number); };
  std::vector<FitsCard> cards{{"BITPIX", integer(in_double_ ? -64 : -32)},
                              {"NAXIS", integer(4)},
                              {"NAXIS1", integer(frame_.width)},
                              {"NAXIS2", integer(frame_.height)},
                              {"NAXIS3", integer(1)},
                              {"NAXIS4", integer(stokes_.size())},
                              {"ORIGIN", "fringebench"},
                              {"BUNIT", "JY/BEAM"},
                              {"BTYPE", "Intensity"},
                              {"BMAJ", header.beam.major_rad * degrees_per_rad},
                              {"BMIN", header.beam.minor_rad * degrees_per_rad},
                              {"BPA", header.beam.angle_rad * degrees_per_rad},
                              {"RADESYS", observation.frame},
                              {"LONPOLE", 180.0, "The default differs at the pole"}};
  if (observation.frame == "FK5") cards.push_back({"EQUINOX", 2000.0});
  const auto add_axis = [&](char axis, const char* type, int pixel, double value, double step,
                            const char* unit) {
    cards.insert(cards.end(), {{fmt::format("CTYPE{}", axis), type},
                               {fmt::format("CRPIX{}", axis), 1.0 * pixel},
                               {fmt::format("CRVAL{}", axis), value},
                               {fmt::format("CDELT{}", axis), step},
                               {fmt::format("CUNIT{}", axis), unit}});
  };
  add_axis('1', "RA---SIN", frame_.width - frame_.width / 2,
           ra_deg - 360 * std::floor(ra_deg / 360), -pixel_deg, "deg");
  add_axis('2', "DEC--SIN", frame_.height / 2 + 1, dec_deg, pixel_deg, "deg");
  // One channel of unknown width still needs a step.
  add_axis('3', "FREQ", 1, (lowest_hz + highest_hz) / 2, std::max(highest_hz - lowest_hz, 1.0),
           "Hz");
  add_axis('4', "STOKES", 1, static_cast<double>(std::string_view(" IQUV").find(stokes_[0])), 1,
           "");
  for (const auto& [key, text] :
       {std::pair("SPECSYS", observation.spectral_frame), std::pair("OBJECT", observation.field),
        std::pair("TELESCOP", observation.telescope), std::pair("COLUMN", observation.column)}) {
    if (!text.empty()) cards.push_back({key, text});
  }
  constexpr double last_mjd = 2.9e6;  // A date has a year of four digits.
  if (header.start_mjd && *header.start_mjd >= 0 && *header.start_mjd < last_mjd) {
    cards.insert(cards.end(), {{"TIMESYS", "UTC"},
                               {"DATE-OBS", iso_date(*header.start_mjd)},
                               {"MJD-OBS", *header.start_mjd}});
  }
  cards.insert(cards.end(), header.method.begin(), header.method.end());
  return cards;
}

void SkyImageFile::commit(const ImageHeader& header) {
  if (format_ == ImageFormat::fits) {
    std::string text = fmt::format("{:<80}", "SIMPLE  =                    T");
    cfitsio_module.function<decltype(fringe_fits_cards)>("fringe_fits_cards")(cards_for(header),
                                                                              text);
    text += "END";
    if (text.size() <= fits_block_bytes || text.size() > fits_header_bytes)
      throw std::logic_error("a FITS header must take two blocks");
    text.resize(fits_header_bytes, ' ');
    output_.file().write_at(0, std::as_bytes(std::span(text)));
  }
  output_.commit();
}

}  // namespace fringe
