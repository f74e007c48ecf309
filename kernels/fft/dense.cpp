#include <fmt/format.h>

#include "kernels/fft/image_transform.hpp"
#include "support/fftw.hpp"
#include "support/parallel.hpp"

namespace fringe::fft {

double dense_transform_bytes(int side) {
  return static_cast<double>(side) * side * sizeof(Complex);
}

void dense_transform(const Grid& grid, const RowSink& sink) {
  const int side = grid.side();
  require_memory(dense_transform_bytes(side), fmt::format("a dense {0} x {0} transform", side));
  Buffer<Complex> cells(static_cast<std::size_t>(side) * side);
  // Both shifts: from an index about the centre to the transform's own.
  const auto shifted = [side](int index) -> std::size_t {
    return (index + side - side / 2) % side;
  };

  const std::vector<std::uint32_t> tiles = grid.occupied_tiles();
  const double scale = 1 / (static_cast<double>(side) * side);
  parallel_for(tiles.size(), [&](std::size_t index) {
    const Grid::Box box = grid.box_of(tiles[index]);
    for (int y = box.y; y < box.y + box.height; ++y) {
      for (int x = box.x; x < box.x + box.width; ++x) {
        cells[shifted(y) * side + shifted(x)] = scale * grid.value(x, y);
      }
    }
  });

  fftw_init_threads();
  fftw_plan_with_nthreads(static_cast<int>(team_size()));
  const FftwPlan plan = own(fftw_plan_dft_2d(side, side, as_fftw(cells.data()),
                                             as_fftw(cells.data()), FFTW_BACKWARD, FFTW_ESTIMATE));
  fftw_plan_with_nthreads(1);
  fftw_execute(plan.get());

  constexpr int batch = 16;
  std::vector<Buffer<double>> pixels(team_size());
  parallel_for((side + batch - 1) / batch, [&](std::size_t index) {
    const int first = static_cast<int>(index) * batch;
    const int last = std::min(side, first + batch);
    Buffer<double>& rows = pixels[thread_index()];
    rows.resize(static_cast<std::size_t>(last - first) * side);
    double* out = rows.data();
    for (int y = first; y < last; ++y) {
      const Complex* row = &cells[shifted(y) * side];
      for (std::size_t x = shifted(0); x < static_cast<std::size_t>(side); ++x)
        *out++ = row[x].real();
      for (std::size_t x = 0; x < shifted(0); ++x) *out++ = row[x].real();
    }
    sink(first, rows.span());
  });
}

}  // namespace fringe::fft
