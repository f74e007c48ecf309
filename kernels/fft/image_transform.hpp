// From a grid to its image, real(fftshift(ifft2(ifftshift(grid)))), scaled by 1 / side².
// Both transforms take a grid in double, return their executed flops, and throw InputError if their
// working memory is not available.
#pragma once

#include <functional>
#include <span>

#include "fringe/fft.hpp"

namespace fringe::fft {

// Takes whole rows of the image, from several threads at once and in no fixed order.
using RowSink = std::function<void(int first_row, std::span<const double> pixels)>;

// Transforms only the occupied columns of half the grid, then the rows two at a time. The
// image is never in memory as a whole.
double pruned_transform(const Grid& grid, const RowSink& sink);
// About its working memory, for a grid that occupies `tiles` and their mirror images.
double pruned_transform_bytes(int side, std::span<const std::uint32_t> tiles);

// FFTW's threaded complex transform of the whole grid, in place: the baseline for the pruned one.
double dense_transform(const Grid& grid, const RowSink& sink);
// By an FFT variant that has no parameter of its own. REQUIRES: `grid` is tiled.
void transform_by(const VariantInfo& variant, const Grid& grid, const RowSink& sink);
double dense_transform_bytes(int side);

}  // namespace fringe::fft
