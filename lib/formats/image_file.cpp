#include "formats/image_file.hpp"

#include <endian.h>
#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <mutex>
#include <vector>

#include "support/installation.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

class RawImage : public ImageFile {
 public:
  RawImage(int side, const File& file) : side_(side), file_(file) {}

  std::uint64_t bytes() const override { return offset_of(side_); }
  void write(int first_row, std::span<const double> pixels) override {
    write_at(offset_of(first_row), std::as_bytes(pixels));
  }

 protected:
  std::uint64_t offset_of(int row) const { return sizeof(double) * row * side_; }

  void write_at(std::uint64_t offset, std::span<const std::byte> bytes) {
    file_.write_at(offset, bytes);
    // Now and then, start the disk and give back the pages that it has finished with. Reusing them
    // is much faster than taking gigabytes of new ones, and this never waits for the data.
    constexpr std::uint64_t step_bytes = std::uint64_t{32} << 20;
    const std::uint64_t before = written_bytes_.fetch_add(bytes.size());
    if (before / step_bytes != (before + bytes.size()) / step_bytes)
      posix_fadvise(file_.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
  }

  int side_;

 private:
  const File& file_;
  std::atomic<std::uint64_t> written_bytes_ = 0;
};

class FitsImage final : public RawImage {
 public:
  FitsImage(const ImageFrame& frame, const File& file) : RawImage(frame.side, file) {
    cfitsio_module.function<decltype(fringe_fits_header)>("fringe_fits_header")(frame, header_);
    header_.resize(padded(header_.size()), ' ');
  }

  std::uint64_t bytes() const override { return header_.size() + padded(offset_of(side_)); }

  void write(int first_row, std::span<const double> pixels) override {
    std::vector<std::uint64_t> stored(side_);
    for (int row = first_row; !pixels.empty(); ++row, pixels = pixels.subspan(side_)) {
      std::ranges::transform(pixels.first(side_), stored.rbegin(), [](double pixel) {
        return htobe64(std::bit_cast<std::uint64_t>(pixel));
      });
      write_at(header_.size() + offset_of(row), std::as_bytes(std::span(stored)));
    }
  }

  void finish() override { write_at(0, std::as_bytes(std::span(header_))); }

 private:
  static std::uint64_t padded(std::uint64_t bytes) { return (bytes + 2879) / 2880 * 2880; }

  std::string header_;
};

// Each pixel is the brightest of a square of the image, so that no point source is lost.
class Preview final : public ImageFile {
 public:
  Preview(int side, const File& file)
      : encode_(libpng_module.function<decltype(fringe_encode_png)>("fringe_encode_png")),
        side_(side),
        factor_((side + most_pixels - 1) / most_pixels),
        shown_((side + factor_ - 1) / factor_),
        brightest_(static_cast<std::size_t>(shown_) * shown_),
        file_(file) {}

  std::uint64_t bytes() const override { return 2 * brightest_.size() + 4096; }

  void write(int first_row, std::span<const double> pixels) override {
    for (int row = first_row; !pixels.empty(); ++row, pixels = pixels.subspan(side_)) {
      const std::scoped_lock lock(locks_.at(row / factor_ % locks_.size()));
      double* const cells = &brightest_[static_cast<std::size_t>(row / factor_) * shown_];
      for (int x = 0; x < side_; ++x) cells[x / factor_] = std::max(cells[x / factor_], pixels[x]);
    }
  }

  void finish() override {
    const double peak = std::ranges::max(brightest_);
    std::vector<std::uint8_t> grey(brightest_.size());
    // Reversed, north is up and east to the left.
    std::ranges::transform(brightest_, grey.rbegin(), [&](double value) {
      return peak > 0 ? std::lround(255 * std::asinh(10 * value / peak) / std::asinh(10)) : 0;
    });
    std::string encoded;
    encode_(grey.data(), shown_, encoded);
    file_.resize(encoded.size());
    file_.write_at(0, std::as_bytes(std::span(encoded)));
  }

 private:
  static constexpr int most_pixels = 1024;

  decltype(fringe_encode_png)* encode_;
  int side_;
  int factor_;
  int shown_;
  std::vector<double> brightest_;
  std::array<std::mutex, 64> locks_;
  const File& file_;
};

}  // namespace

ImageFormat image_format_of(const fs::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (extension == ".fits") return ImageFormat::fits;
  return extension == ".png" ? ImageFormat::png : ImageFormat::raw;
}

std::unique_ptr<ImageFile> make_image_file(ImageFormat format, const ImageFrame& frame,
                                           const File& file) {
  if (format == ImageFormat::fits) return std::make_unique<FitsImage>(frame, file);
  if (format == ImageFormat::png) return std::make_unique<Preview>(frame.side, file);
  return std::make_unique<RawImage>(frame.side, file);
}

}  // namespace fringe
