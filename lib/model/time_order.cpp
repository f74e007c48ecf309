#include "model/time_order.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "fringe/error.hpp"
#include "support/memory.hpp"

namespace fringe {

VisibilitySource in_time_order(const VisibilitySource& source) {
  return {source.name, [source](const BlockVisitor& visit) {
            std::vector<VisibilityBlock> blocks;
            std::vector<std::tuple<double, std::size_t, std::size_t>> rows;
            double room_bytes = available_bytes();
            source.read([&](const VisibilityBlock& block) {
              room_bytes -=
                  static_cast<double>(block.values.size() * sizeof(Complex) + block.rows() * 128);
              if (room_bytes < 0)
                throw InputError(source.name + ": is too large to sort by time in memory");
              for (std::size_t row = 0; row < block.rows(); ++row) {
                const double time = block.time_mjd.at(row);
                rows.emplace_back(std::isnan(time) ? HUGE_VAL : time, blocks.size(), row);
              }
              blocks.push_back(block);
            });
            std::ranges::sort(rows);
            VisibilityBlock one;
            for (const auto& [time, index, row] : rows) {
              const VisibilityBlock& block = blocks[index];
              const auto take = [row = row](auto& to, const auto& from, std::size_t width) {
                to.assign(from.data() + row * width, from.data() + (row + 1) * width);
              };
              one.frequency_hz = block.frequency_hz;
              take(one.uvw_m, block.uvw_m, 3);
              take(one.values, block.values, block.channels());
              take(one.time_mjd, block.time_mjd, 1);
              take(one.antenna1, block.antenna1, 1);
              take(one.antenna2, block.antenna2, 1);
              visit(one);
            }
          }};
}

}  // namespace fringe
