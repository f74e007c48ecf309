// A tower: gridding in three dimensions within one box, and the sum of its planes in the subgrid's
// image. A cell of the tile holds a ring of planes in the lanes of one vector for each sheet, so a
// point costs support² aligned multiply-adds for each sheet.
#include "kernels/wide_field/engine/footprint_loops.hpp"
#include "kernels/wide_field/engine/subgrid_transform.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {

using wide_field::block_cells, wide_field::max_slab_planes, wide_field::SubgridTables;

template <class Real>
class Tower {
  using E = Element<Real>;
  using S = Simd<Real>;
  using Vector = typename S::Vector;
  using Transform = SubgridTransform<Real>;
  static constexpr int lanes = S::lanes;
  static constexpr int pairs = lanes / 2;  // Of lanes, each a complex number.

 public:
  Tower(const BoxWork<Real>& work, const Task& task, const Scratch<Real>& scratch)
      : work_(work),
        task_(task),
        scratch_(scratch),
        chunk_(*scratch.chunk),
        loops_(footprint_loops<Real>(work.windows.support, work.windows.sheet_rows)),
        side_(scratch.patch.side),
        tile_side_(wide_field::tile_cells(work.boxes.side, work.windows.support)),
        stride_(wide_field::tile_stride(tile_side_)),
        step_(work.boxes.slab_planes),
        slots_(work.windows.sheets * pairs / work.windows.sheet_rows),
        planes_(work.boxes.height + work.windows.w_support - 1),
        transform_(side_, work.subgrid.twiddles) {
    find_occupied();
  }

  int grid() {
    __builtin_memset(scratch_.image, 0, sizeof(Real) * 2 * side_ * side_);
    int next = bottom_of(*task_.begin);
    for_slabs<true>(
        [&](int bottom) {
          for (; next < bottom; next += step_) finish_planes(next);
        },
        [&](int bottom) { spread_chunk(bottom); });
    for (const int end = next + slots_; next < end; next += step_) finish_planes(next);
    return transformed_;
  }

  int degrid() {
    int next = 0;
    for_slabs<false>(
        [&](int bottom) {
          for (next = next < bottom ? bottom : next; next < bottom + slots_;) {
            const int count = least(step_, bottom + slots_ - next);
            load_planes(next, count);
            next += count;
          }
        },
        [&](int bottom) { interpolate_chunk(bottom); });
    return transformed_;
  }

 private:
  int bottom_of(const Run& run) const {
    return static_cast<int>(run.key - task_.bottom_key) * step_;
  }
  int planes_from(int bottom) const { return least(step_, work_.boxes.height - bottom); }
  Vector* sheet(int index) const {
    return reinterpret_cast<Vector*>(scratch_.tile) + index * tile_side_ * stride_;
  }
  E* lines(int plane) const { return reinterpret_cast<E*>(scratch_.lines) + plane * side_; }
  E* zeros() const { return lines(max_slab_planes); }
  E* unused() const { return zeros() + block_cells; }
  E* half(int plane, int group) const {
    return reinterpret_cast<E*>(scratch_.halves) +
           (plane * transform_.groups() + group) * transform_.half_stride();
  }
  E* image(int group) const { return reinterpret_cast<E*>(scratch_.image) + group * side_; }
  E* chained(int group) const { return image(group) + transform_.groups() * side_; }
  unsigned occupied(int plane) const { return plane < planes_ ? scratch_.occupied[plane] : 0; }
  static bool has_column(unsigned blocks, int u) { return (blocks >> u / block_cells & 1) != 0; }

  typename Transform::Factors screen(int plane, int group, Real sign) const {
    const int twice = 2 * plane - (planes_ - 1);
    const std::size_t index = (twice < 0 ? -twice : twice) / 2;
    return {reinterpret_cast<const E*>(work_.windows.screens) +
                (index * transform_.groups() + group) * (side_ / 2 + 8),
            twice < 0 ? -sign : sign};
  }

  // From one plane's screen to that of the plane below.
  typename Transform::Factors step_down(int group) const {
    const std::size_t index = (planes_ + 1) / 2;
    return {reinterpret_cast<const E*>(work_.windows.screens) +
                (index * transform_.groups() + group) * (side_ / 2 + 8),
            1};
  }
  // Whether a plane's part of the image is reached from that of the plane below.
  bool is_chained(int plane) const {
    return plane % work_.windows.chain != 0 && occupied(plane) != 0 && occupied(plane - 1) != 0;
  }

  // From the ends of each run, with room for rounding that differs from the points' own.
  void find_occupied() {
    std::uint32_t* const occupied = scratch_.occupied;
    for (int plane = 0; plane < planes_; ++plane) occupied[plane] = 0;
    const Line origin = origin_of(work_, task_, 0);
    const int support = work_.windows.support;
    for (const Run* run = task_.begin; run != task_.end; ++run) {
      __builtin_prefetch(work_.points.uvw_m + std::size_t{3} * run[runs_ahead].row);
      const Line line = line_of(work_.points, origin, *run);
      const double* const hertz = work_.points.frequency_hz + run->frequency;
      double ends[2] = {hertz[0], hertz[run->count - 1]};
      for (unsigned n = 0; !work_.points.are_channels_ordered && n < run->count; ++n) {
        ends[0] = hertz[n] < ends[0] ? hertz[n] : ends[0];
        ends[1] = hertz[n] > ends[1] ? hertz[n] : ends[1];
      }
      const double middle = (ends[0] + ends[1]) / 2, reach = (ends[1] - ends[0]) / 2;
      int low[3], high[3];
#pragma GCC unroll 3
      for (int axis = 0; axis < 3; ++axis) {
        const double at = middle * line.slope[axis] + line.offset[axis];
        const double spread = __builtin_fabs(reach * line.slope[axis]) + 1e-5;
        const int last = (axis == 2 ? work_.boxes.height : work_.boxes.side) - 1;
        low[axis] = least(static_cast<int>(at - spread), last);
        high[axis] = least(static_cast<int>(at + spread), last);
      }
      const auto blocks = [&](int axis) {
        return (2U << static_cast<unsigned>(high[axis] + support - 1) / block_cells) -
               (1U << static_cast<unsigned>(low[axis]) / block_cells);
      };
      const unsigned both = blocks(0) | blocks(1) << 16;
      // A point on the slab's floor or ceiling belongs to the slab that its key names.
      const int bottom = bottom_of(*run), top = bottom + planes_from(bottom) - 1;
      const int first = least(low[2] < bottom ? bottom : low[2], top);
      for (int plane = bottom; plane <= top; ++plane)
        occupied[plane] |= plane == first || (plane > first && plane <= high[2]) ? both : 0;
    }
    for (int plane = planes_ - 1; plane > 0; --plane) {
      for (int below = 1; below < work_.windows.w_support && below <= plane; ++below)
        occupied[plane] |= occupied[plane - below];
    }
  }

  template <bool Loads, class Start, class Use>
  void for_slabs(const Start& start, const Use& use) {
    for (const Run *begin = task_.begin, *end = begin; begin != task_.end; begin = end) {
      while (end != task_.end && end->key == begin->key) ++end;
      const int bottom = bottom_of(*begin);
      start(bottom);
      for_chunks<Loads>(work_.points, origin_of(work_, task_, bottom), begin, end, chunk_, [&] {
        split_positions(chunk_, work_.boxes.side, planes_from(bottom));
        (Loads ? loops_.prepare_spreading : loops_.prepare_interpolating)(work_.windows.uv_taps,
                                                                          chunk_);
        use(bottom);
      });
    }
  }

  // Calls use(n, taps) with each point's taps in w, in the slots of one sheet.
  template <class Use>
  void for_w_taps(int bottom, int sheet_index, const Use& use) const {
    constexpr int together = 8;  // Enough polynomials to hide the latency of Horner's rule.
    const int terms = work_.windows.w_terms;
    const auto* const tables = reinterpret_cast<const Vector*>(work_.windows.w_taps) +
                               (sheet_index * (slots_ + step_) + bottom % slots_) * terms;
    for (int first = 0, count = chunk_.count; first < count; first += together) {
      const Vector* polynomials[together];
      Vector taps[together], offsets[together];
#pragma GCC unroll 8
      for (int n = 0; n < together; ++n) {
        polynomials[n] = tables + chunk_.cell[2][first + n] * terms;
        taps[n] = polynomials[n][terms - 1];
        offsets[n] = chunk_.offset[2][first + n] - Vector{};
      }
#pragma GCC unroll 1
      for (int term = terms - 2; term >= 0; --term) {
#pragma GCC unroll 8
        for (int n = 0; n < together; ++n) taps[n] = taps[n] * offsets[n] + polynomials[n][term];
      }
#pragma GCC unroll 8
      for (int n = 0; n < together; ++n) use(first + n, taps[n]);
    }
  }

  [[gnu::noinline, gnu::flatten]] void spread_chunk(int bottom) {
    const Vector times_i = Pairs<Real>::of(-1, 1);
    Chunk<Real>& chunk = chunk_;
    for (int index = 0; index < work_.windows.sheets; ++index) {
      for_w_taps(bottom, index, [&](int n, Vector taps) {
        S::store(chunk.sums + n * lanes, taps * chunk.values[2 * n] + Pairs<Real>::swapped(taps) *
                                                                          times_i *
                                                                          chunk.values[2 * n + 1]);
      });
      loops_.spread(chunk, reinterpret_cast<Real*>(sheet(index)), stride_);
    }
  }

  [[gnu::noinline, gnu::flatten]] void interpolate_chunk(int bottom) {
    const Vector over_i = Pairs<Real>::of(1, -1);
    Vector cells[Chunk<Real>::capacity];
    auto* const sums = reinterpret_cast<Vector*>(chunk_.sums);
    const int count = chunk_.count;
    for (int n = count; n % 8 != 0; ++n) cells[n] = Vector{};
    for (int index = 0; index < work_.windows.sheets; ++index) {
      loops_.interpolate(chunk_, reinterpret_cast<Real*>(sheet(index)), stride_,
                         reinterpret_cast<Real*>(cells));
      for_w_taps(bottom, index, [&](int n, Vector taps) {
        const Vector re = cells[n] * taps, im = Pairs<Real>::swapped(cells[n]) * over_i * taps;
        sums[2 * n] = index == 0 ? re : sums[2 * n] + re;
        sums[2 * n + 1] = index == 0 ? im : sums[2 * n + 1] + im;
      });
    }
    for (int n = 0; n < 2 * count; n += lanes)
      S::store(chunk_.values + n, lane_sums<Real>(chunk_.sums + n * lanes));
    scatter_values<false>(chunk_);
  }

  // Moves `count` planes from `first` on between the tile and lines(), for one vector of columns
  // and the blocks of rows in `blocks`. Taking leaves zeros behind.
  template <bool Takes>
  [[gnu::noinline, gnu::flatten]] void move_planes(int first, int count, int u, unsigned blocks) {
    const std::size_t stride = stride_;
    const int rows = work_.windows.sheet_rows, sheet_slots = pairs / rows;
    for (int index = 0; index < work_.windows.sheets; ++index) {
      E* of_pair[pairs]{};
      Vector kept = Vector{} + 1;
      bool has_any = false;
      for (int plane = 0, slot = first % slots_; plane < count; ++plane, ++slot) {
        const int own = (slot < slots_ ? slot : slot - slots_) - index * sheet_slots;
        if (own < 0 || own >= sheet_slots) continue;
        for (int row = 0, pair = own; row < rows; ++row, pair += sheet_slots) {
          of_pair[pair] = lines(plane) + row;
          kept[2 * pair] = kept[2 * pair + 1] = 0;
        }
        has_any = true;
      }
      for (unsigned left = has_any ? blocks : 0; left != 0; left &= left - 1) {
        const int top = __builtin_ctz(left) * block_cells;
        Vector* cells = sheet(index) + top / rows * stride + u;
        for (int v = top; v < top + block_cells; v += rows, cells += stride)
          move_row<Takes>(cells, kept, of_pair, v);
      }
    }
  }

  template <bool Takes>
  static void move_row(Vector* cells, Vector kept, E* const (&of_pair)[pairs], int v) {
    Vector square[lanes]{};
    if constexpr (Takes) {
#pragma GCC unroll 16
      for (int i = 0; i < lanes; ++i) cells[i] = (square[i] = cells[i]) * kept;
      transpose<Real>(square);
    }
#pragma GCC unroll 8
    for (int pair = 0; pair < pairs; ++pair) {
      if (of_pair[pair] == nullptr) continue;
      if constexpr (Takes) {
        of_pair[pair][v] = {square[2 * pair], square[2 * pair + 1]};
      } else {
        square[2 * pair] = of_pair[pair][v].re;
        square[2 * pair + 1] = of_pair[pair][v].im;
      }
    }
    if constexpr (!Takes) {
      transpose<Real>(square);
#pragma GCC unroll 16
      for (int i = 0; i < lanes; ++i) cells[i] = cells[i] * kept + square[i];
    }
  }

  unsigned blocks_of(int first, int count) {
    unsigned all = 0;
    for (int plane = first; plane < first + count; ++plane) {
      all |= occupied(plane);
      transformed_ += occupied(plane) != 0 ? 1 : 0;
    }
    return all;
  }

  // Within a chain Horner's rule needs only one screen, where the whole table would miss the cache.
  void add_plane(int plane, int group, const typename Transform::Lines& lines) {
    if (is_chained(plane)) {
      transform_.template add_to_image<Screen::step>(lines, step_down(group), chained(group));
      if (!is_chained(plane + 1))
        transform_.add_chain(chained(group), screen(plane, group, 1), image(group));
    } else if (is_chained(plane + 1)) {
      transform_.template add_to_image<Screen::none>(lines, {}, chained(group));
    } else {
      transform_.template add_to_image<Screen::folded>(lines, screen(plane, group, 1),
                                                       image(group));
    }
  }

  void make_plane(int plane, int group, const typename Transform::Lines& lines) {
    if (is_chained(plane)) {
      transform_.template from_image<Screen::step, true>(chained(group), step_down(group), lines,
                                                         chained(group));
    } else if (is_chained(plane + 1)) {
      transform_.template from_image<Screen::folded, true>(image(group), screen(plane, group, -1),
                                                           lines, chained(group));
    } else {
      transform_.template from_image<Screen::folded>(image(group), screen(plane, group, -1), lines);
    }
  }

  void finish_planes(int first) {
    const unsigned all = blocks_of(first, step_);
    if (all == 0) return;
    for (int u = 0; u < tile_side_; u += lanes) {
      if (!has_column(all, u)) continue;
      move_planes<true>(first, step_, u, all >> 16);
      for (int plane = 0; plane < step_; ++plane) {
        const unsigned blocks = occupied(first + plane);
        if (!has_column(blocks, u)) continue;
        transform_.to_half(transform_.lines_of(lines(plane), blocks >> 16, zeros()),
                           half(plane, 0) + u);
      }
    }
    for (int group = 0; group < transform_.groups(); ++group) {
      for (int plane = 0; plane < step_; ++plane) {
        const unsigned blocks = occupied(first + plane);
        if (blocks == 0) continue;
        add_plane(first + plane, group, transform_.lines_of(half(plane, group), blocks, zeros()));
      }
    }
  }

  // Cells that no point reads keep what they held.
  void load_planes(int first, int count) {
    const unsigned all = blocks_of(first, count);
    if (all == 0) return;
    for (int group = 0; group < transform_.groups(); ++group) {
      for (int plane = 0; plane < count; ++plane) {
        const unsigned blocks = occupied(first + plane);
        if (blocks == 0) continue;
        make_plane(first + plane, group, transform_.lines_of(half(plane, group), blocks, unused()));
      }
    }
    for (int u = 0; u < tile_side_; u += lanes) {
      if (!has_column(all, u)) continue;
      for (int plane = 0; plane < count; ++plane) {
        const unsigned blocks = occupied(first + plane);
        if (!has_column(blocks, u)) continue;
        transform_.from_half(half(plane, 0) + u,
                             transform_.lines_of(lines(plane), blocks >> 16, unused()));
      }
      move_planes<false>(first, count, u, all >> 16);
    }
  }

  const BoxWork<Real>& work_;
  const Task& task_;
  const Scratch<Real>& scratch_;
  Chunk<Real>& chunk_;
  FootprintLoops<Real> loops_;
  int side_;
  int tile_side_;
  int stride_;
  int step_;
  int slots_;
  int planes_;
  int transformed_ = 0;
  Transform transform_;
};

template <bool ToPatch, class Real>
void move_subgrid(const SubgridTables<Real>& tables, const Scratch<Real>& scratch) {
  using E = Element<Real>;
  const int side = scratch.patch.side;
  SubgridTransform<Real> transform(side, tables.twiddles);
  auto* const half = reinterpret_cast<E*>(scratch.halves);
  const auto along_u = [&](int group) {
    const auto lines = transform.lines_of(half + group * transform.half_stride(), ~0U, nullptr);
    const E* const ramp = reinterpret_cast<const E*>(tables.ramp) + group * side;
    E* const image = reinterpret_cast<E*>(scratch.image) + group * side;
    if constexpr (ToPatch) {
      transform.template from_image<Screen::whole>(image, {ramp, -1}, lines);
    } else {
      __builtin_memset(image, 0, sizeof(E) * side);
      transform.template add_to_image<Screen::whole>(lines, {ramp, 1}, image);
    }
  };
  for (int group = 0; ToPatch && group < transform.groups(); ++group) along_u(group);
  for (int group = 0; group < transform.groups(); ++group) {
    E* const columns = half + group * Simd<Real>::lanes;
    if constexpr (ToPatch) {
      transform.from_half(columns, transform.lines_of(scratch.patch, group));
    } else {
      transform.to_half(transform.lines_of(scratch.patch, group), columns);
    }
  }
  for (int group = 0; !ToPatch && group < transform.groups(); ++group) along_u(group);
}

}  // namespace

template <class Real>
wide_field::TowerLoops<Real> wide_field_tower_loops() {
  return {[](const BoxWork<Real>& work, const Task& task, const Scratch<Real>& scratch) {
            return Tower<Real>(work, task, scratch).grid();
          },
          [](const BoxWork<Real>& work, const Task& task, const Scratch<Real>& scratch) {
            return Tower<Real>(work, task, scratch).degrid();
          },
          move_subgrid<true, Real>, move_subgrid<false, Real>};
}

template wide_field::TowerLoops<float> wide_field_tower_loops();
template wide_field::TowerLoops<double> wide_field_tower_loops();

}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
