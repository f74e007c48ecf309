// The size and the pixels that an observation gets where its user names none.
#pragma once

#include "formats/sky_image_file.hpp"

namespace fringe::jobs {

// A number with asec, amin, deg or rad, in radians. Throws InputError.
double parse_angle(const std::string& text);
// To `digits` significant digits, in the unit that suits it. parse_angle() reads it.
std::string angle_text(double rad, int digits);

// About four pixels across the finest fringe of baselines out to `longest` wavelengths.
double fitting_pixel_rad(double longest);
// Fills in what is zero in `given`. The field is then the primary beam, within limits.
ImageFrame completed(ImageFrame given, double longest, double lowest_hz, double dish_diameter_m);

// A small image that resolves the middle of the point spread function.
ImageFrame beam_frame(const ImageFrame& image, double longest);

}  // namespace fringe::jobs
