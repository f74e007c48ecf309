#include "jobs/sky/framing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "fringe/error.hpp"
#include "model/visibilities.hpp"
#include "support/text.hpp"

namespace fringe::jobs {
namespace {

constexpr double arcsecond_rad = std::numbers::pi / 648'000;
constexpr double widest_field_rad = 1;

struct AngleUnit {
  const char* name;
  double rad;
};
constexpr std::array angle_units{AngleUnit{"deg", 3600 * arcsecond_rad},
                                 AngleUnit{"amin", 60 * arcsecond_rad},
                                 AngleUnit{"asec", arcsecond_rad},
                                 AngleUnit{"mas", arcsecond_rad / 1000},
                                 AngleUnit{"arcmin", 60 * arcsecond_rad},
                                 AngleUnit{"arcsec", arcsecond_rad},
                                 AngleUnit{"rad", 1}};

}  // namespace

double parse_angle(const std::string& text) {
  const std::string lower = lower_case(trim(text));
  for (const auto& [name, rad] : angle_units) {
    if (!lower.ends_with(name)) continue;
    const double angle = rad * parse_number(trim(lower.substr(0, lower.rfind(name)))).value_or(0);
    if (angle >= 1e-15 && angle <= 1) return angle;
  }
  throw InputError(
      fmt::format("--scale '{}': give a positive number with asec, amin, deg or rad, such as "
                  "1.5asec, of at most 1rad",
                  text));
}

std::string angle_text(double rad, int digits) {
  const auto* const unit = std::find_if(angle_units.begin(), angle_units.begin() + 3,
                                        [&](const AngleUnit& each) { return rad >= each.rad; });
  const double rounded = std::stod(fmt::format("{:.{}g}", rad / unit->rad, digits));
  return fmt::format("{}{}", rounded, unit->name);
}

// It is round, so that it can be typed again.
double fitting_pixel_rad(double longest) {
  return parse_angle(angle_text(std::clamp(0.25 / longest, 2e-15, widest_field_rad / 64), 2));
}

ImageFrame completed(ImageFrame given, double longest, double lowest_hz, double dish_diameter_m) {
  constexpr double least_side = 256, most_side = 4096, side_without_dish = 2048, step = 32;
  if (given.pixel_rad == 0) given.pixel_rad = fitting_pixel_rad(longest);
  if (given.width > 0) return given;
  const double beam_rad = 1.2 * speed_of_light_m_per_s / lowest_hz / dish_diameter_m;
  const double side = dish_diameter_m > 0
                          ? std::clamp(beam_rad / given.pixel_rad, least_side, most_side)
                          : side_without_dish;
  given.width = given.height =
      static_cast<int>(step * std::ceil(std::min(side, widest_field_rad / given.pixel_rad) / step));
  return given;
}

// It has the image's own pixels and field where those can serve.
ImageFrame beam_frame(const ImageFrame& image, double longest) {
  constexpr double least_side = 16, most_side = 384;
  const double finest_rad = 1 / longest;
  const double pixel_rad = std::min(std::clamp(image.pixel_rad, finest_rad / 8, finest_rad / 2),
                                    widest_field_rad / least_side);
  const double field_rad =
      std::max(std::min(image.width, image.height) * image.pixel_rad, 12 * finest_rad);
  const auto side = static_cast<int>(
      std::clamp(std::min(field_rad, widest_field_rad) / pixel_rad, least_side, most_side));
  return {side, side, pixel_rad};
}

}  // namespace fringe::jobs
