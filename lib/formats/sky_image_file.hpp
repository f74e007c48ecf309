// An image of the sky as FITS, or as a preview in PNG. Faults throw InputError.
#pragma once

#include <optional>
#include <span>

#include "formats/image_modules.hpp"
#include "fringe/psv.hpp"
#include "model/observation_info.hpp"
#include "support/files.hpp"

namespace fringe {

enum class ImageFormat { raw, fits, png };

// By the end of the name, in any letter case.
ImageFormat image_format_of(const fs::path& path);

// Pixels run from south to north in rows from west to east. That at half the width and height,
// rounded down, is the phase centre.
struct ImageFrame {
  int width = 0;
  int height = 0;
  double pixel_rad = 0;

  std::size_t pixels() const { return static_cast<std::size_t>(width) * height; }
};

// What is known only once the image is made.
struct ImageHeader {
  ObservationInfo observation;
  PsvProblem::Shape beam;
  std::array<double, 2> band_hz{};  // Its edges.
  std::optional<double> start_mjd;
  std::vector<FitsCard> method;
};

// It appears whole or not at all.
class SkyImageFile {
 public:
  // `stokes` names the planes, which follow each other in IQUV. A preview has one.
  SkyImageFile(const fs::path& path, ImageFrame frame, std::string stokes, bool in_double);

  // Of Jy per beam.
  template <class Real>
  void write(std::size_t plane, std::span<const Real> pixels);
  // REQUIRES: for FITS, the observation has a centre.
  void commit(const ImageHeader& header);

 private:
  std::uint64_t plane_bytes() const { return frame_.pixels() * (in_double_ ? 8 : 4); }
  std::vector<FitsCard> cards_for(const ImageHeader& header) const;

  ImageFormat format_;
  ImageFrame frame_;
  std::string stokes_;
  bool in_double_;
  OutputFile output_;
};

// The size of the preview of such an image.
std::array<int, 2> preview_size(const ImageFrame& frame);

}  // namespace fringe
