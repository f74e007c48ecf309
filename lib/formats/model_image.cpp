#include "formats/model_image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "fringe/error.hpp"
#include "fringe/wide_field.hpp"
#include "support/installation.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

constexpr double radians_per_degree = std::numbers::pi / 180;

class ModelReader {
 public:
  explicit ModelReader(const FitsContents& fits) : fits_(fits) {
    check_coordinates();
    if (const std::string unit = text("BUNIT");
        unit != "" && unit != "jy" && unit != "jy/pixel" && unit != "jy/pix") {
      throw InputError(fmt::format(
          "its BUNIT is '{}', but a model is in JY/PIXEL; give the model and not the restored or "
          "dirty image, or correct BUNIT",
          fits.cards.at("BUNIT")));
    }
    model_.centre = {number("CRVAL1", 0) * radians_per_degree,
                     number("CRVAL2", 0) * radians_per_degree};
    find_axes();
    place_pixels();
    find_planes();
  }

  double* room() {
    const double given = 1.0 * static_cast<double>(fits_.axes[0] * fits_.axes[1]);
    require_memory(static_cast<double>(stokes_.size()) * sizeof(double) *
                       (given + static_cast<double>(model_.frame.pixels())),
                   "the model");
    stored_.resize(stokes_.size() * fits_.axes[0] * fits_.axes[1]);
    return stored_.data();
  }

  ModelImage finish() {
    // Sums of these must stay finite in float.
    if (std::ranges::any_of(stored_, [](double jy) { return std::abs(jy) > 1e25; }))
      throw InputError("a pixel is far too large to be a flux in Jy; blank it");
    const double* next = stored_.data();
    for (const int stokes : stokes_) {
      Buffer<double> plane(model_.frame.pixels());
      for (std::int64_t y = 0; y < fits_.axes[1]; ++y) {
        double* const row = &plane[(first_[1] + y * step_) * model_.frame.width + first_[0]];
        for (std::int64_t x = 0; x < fits_.axes[0]; ++x) row[x * step_] = *next++;
      }
      model_.planes[stokes] = std::move(plane);
    }
    return std::move(model_);
  }

 private:
  // In lower case.
  std::string text(const std::string& key) const {
    return fits_.cards.contains(key) ? lower_case(trim(fits_.cards.at(key))) : "";
  }

  double number(const std::string& key, double otherwise) const {
    std::string digits = text(key);
    if (digits.empty()) return otherwise;
    std::ranges::replace(digits, 'd', 'e');
    const std::optional<double> value = parse_number(digits);
    if (!value) throw InputError(fmt::format("its {} is not a number", key));
    return *value;
  }

  void check_coordinates() const {
    const bool is_slanted = number("PV2_1", 0) != 0 || number("PV2_2", 0) != 0;
    if (fits_.axes.size() < 2 || std::ranges::min(fits_.axes) < 1 || text("CTYPE1") != "ra---sin" ||
        text("CTYPE2") != "dec--sin" || is_slanted)
      throw InputError("its first axes must be RA---SIN and DEC--SIN, without PV; reproject it");
    const std::string frame = text("RADESYS");
    if ((frame != "icrs" && number("EQUINOX", number("EPOCH", 2000)) != 2000) ||
        (!frame.empty() && frame != "icrs" && frame != "fk5"))
      throw InputError("its frame must be ICRS, or FK5 at J2000; reproject it");
    for (const char* const key : {"CUNIT1", "CUNIT2"}) {
      if (!text(key).empty() && !text(key).starts_with("deg"))
        throw InputError(fmt::format("its {} must be deg", key));
    }
    if (std::abs(number("CRVAL2", 0)) > 90) throw InputError("its CRVAL2 lies beyond the pole");
  }

  // What a step along pixel axis `to` adds to coordinate `of`, in any of the three notations.
  double degrees_per_pixel(int of, int to) const {
    const auto has = [&](const char* matrix) {
      return std::ranges::any_of(std::array{"1_1", "1_2", "2_1", "2_2"}, [&](const char* place) {
        return fits_.cards.contains(std::string(matrix) + place);
      });
    };
    const auto step = [&](int axis) { return number(fmt::format("CDELT{}", axis), 1); };
    if (has("PC")) return step(of) * number(fmt::format("PC{}_{}", of, to), of == to ? 1 : 0);
    if (has("CD")) return number(fmt::format("CD{}_{}", of, to), 0);
    const double angle = number("CROTA2", 0) * radians_per_degree;
    return step(to) * (of == to ? std::cos(angle) : (of - to) * std::sin(angle));
  }

  void find_axes() {
    const double pole = number("LONPOLE", number("CRVAL2", 0) == 90 ? 0 : 180);
    const Complex turn = std::polar(radians_per_degree, (180 - pole) * radians_per_degree);
    const Complex row = turn * Complex(degrees_per_pixel(1, 1), degrees_per_pixel(2, 1));
    const Complex column = turn * Complex(degrees_per_pixel(1, 2), degrees_per_pixel(2, 2));
    const Complex ratio = column / row;
    if (!(std::abs(ratio.real()) < 1e-6 && std::abs(std::abs(ratio.imag()) - 1) < 1e-6))
      throw InputError("its pixels are not square; reproject it");
    const double pixel_rad = model_.frame.pixel_rad = std::abs(row);
    model_.axes = {{{row.real() / pixel_rad, row.imag() / pixel_rad},
                    {column.real() / pixel_rad, column.imag() / pixel_rad}}};
  }

  // Zeros are added until the reference pixel lies in the middle. Where it lies between two pixels,
  // they are added between all.
  void place_pixels() {
    const std::array reference{number("CRPIX1", 0) - 1, number("CRPIX2", 0) - 1};
    const auto is_whole = [&](double place) {
      return std::abs(std::remainder(place * step_, 1.0)) < 1e-6;
    };
    if (!std::ranges::all_of(reference, is_whole)) step_ = 2;
    if (!std::ranges::all_of(reference, is_whole))
      throw InputError("its CRPIX must lie on a pixel or halfway between two; reproject it");
    std::array<int, 2> sides{};
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const double before = std::round(reference.at(axis) * step_);
      const double after = static_cast<double>(fits_.axes[axis] - 1) * step_ - before;
      const double side = std::max(2 * before, 2 * after + 1);
      if (side > WideFieldProblem::max_side) {
        throw InputError(
            fmt::format("about its reference pixel it is {} pixels wide; the limit is {}", side,
                        WideFieldProblem::max_side));
      }
      sides.at(axis) = static_cast<int>(side);
      first_.at(axis) = sides.at(axis) / 2 - static_cast<std::int64_t>(before);
    }
    model_.frame = {sides[0], sides[1], model_.frame.pixel_rad / step_};
  }

  void find_planes() {
    for (std::size_t axis = 3; axis <= fits_.axes.size(); ++axis) {
      const std::int64_t length = fits_.axes[axis - 1];
      const auto of_axis = [&](const char* key) {
        return number(fmt::format("{}{}", key, axis), 1);
      };
      if (text(fmt::format("CTYPE{}", axis)) != "stokes" || !stokes_.empty()) {
        if (length == 1) continue;
        throw InputError(fmt::format(
            "its axis {} has {} planes, and only Stokes planes are supported; give one of them",
            axis, length));
      }
      for (int plane = 1; plane <= length; ++plane) {
        const double code = of_axis("CRVAL") + (plane - of_axis("CRPIX")) * of_axis("CDELT");
        if (code < 1 || code > 4 || code != std::round(code) || of_axis("CDELT") == 0)
          throw InputError(
              fmt::format("it has the Stokes code {}; give I, Q, U or V, which are 1 to 4", code));
        stokes_.push_back(static_cast<int>(code) - 1);
      }
    }
    if (stokes_.empty()) stokes_ = {0};
  }

  FitsContents fits_;
  ModelImage model_;
  int step_ = 1;                         // From one stored pixel to the next, in the model's.
  std::array<std::int64_t, 2> first_{};  // Where the first stored pixel goes.
  std::vector<int> stokes_;
  Buffer<double> stored_;
};

}  // namespace

ModelImage read_model_image(const fs::path& path) {
  require_file(path);
  const auto read = cfitsio_module.function<decltype(fringe_read_fits)>("fringe_read_fits");
  std::optional<ModelReader> reader;
  try {
    read(path.c_str(), [&](const FitsContents& fits) { return reader.emplace(fits).room(); });
    return reader.value().finish();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  } catch (const std::runtime_error& error) {
    throw InputError(fmt::format(
        "{}: cannot be read as a FITS image ({}); check that it is the right file, copied whole",
        path.string(), error.what()));
  }
}

}  // namespace fringe
