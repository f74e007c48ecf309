// A set is stored by time and the output by baseline, so the rows pass through a scratch file.
#include "formats/ms_conversion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/hdf5.hpp"
#include "formats/ms_reading.hpp"
#include "formats/visibility_file.hpp"
#include "fringe/error.hpp"

namespace fringe::ms {
namespace {

using Antennas = std::pair<int, int>;

constexpr std::size_t batch_values = 1 << 20;
constexpr std::size_t max_baselines = 1 << 23;

struct Stored {
  std::complex<float> value{NAN, NAN};
  float weight = 0;
};

// What the scratch file holds of a row beside its values.
struct Head {
  double time_s = 0;
  double interval_s = 0;
  std::array<double, 3> uvw_m{};
  std::int64_t band = 0;
  std::uint64_t values_at = 0;
};

// One baseline's heads lie together in the scratch file, and its values follow them.
struct Region {
  std::map<int, std::uint64_t> rows;  // By band.
  std::uint64_t start = 0;
  std::uint64_t heads = 0;
  std::uint64_t next_values = 0;
};

// The channels of a baseline's bands together, ascending.
struct Channels {
  std::vector<double> frequency_hz;
  std::vector<double> width_hz;                             // Empty unless all are known.
  std::map<std::int64_t, std::vector<std::size_t>> places;  // Of each band's own.
};

// The output row of each head. Bands share a row where their times and coordinates agree.
std::vector<std::size_t> merged_rows(const std::vector<Head>& heads) {
  std::vector<std::size_t> rows;
  std::set<std::int64_t> filled;
  const Head* first = nullptr;
  for (const Head& head : heads) {
    const bool joins = first != nullptr && first->time_s == head.time_s &&
                       first->interval_s == head.interval_s && !filled.contains(head.band) &&
                       std::ranges::equal(first->uvw_m, head.uvw_m, [](double a, double b) {
                         return std::abs(a - b) < 1e-6;
                       });
    if (!joins) {
      first = &head;
      filled.clear();
    }
    filled.insert(head.band);
    rows.push_back(rows.empty() ? 0 : rows.back() + (joins ? 0 : 1));
  }
  return rows;
}

class Conversion {
 public:
  Conversion(const MeasurementSet& set, const Request& request, const fs::path& output)
      : set_(set),
        selection_(set, request),
        polarisations_(selection_.info().polarisations.size()),
        output_(output),
        scratch_(output.string() + ".rows") {}

  Converted run() {
    describe();
    lay_out();
    sort_rows();
    if (!has_usable_) {
      throw InputError(fmt::format(
          "nothing is usable: all {} values of {} are flagged, of weight zero or not finite",
          result_.values, result_.info.column));
    }
    hdf5::write_file(output_, [&](const hdf5::Group& root) { write(root.create_group("vis")); });
    return result_;
  }

 private:
  std::size_t values_of(std::int64_t band) const {
    return selection_.bands()[band].frequency_hz.size() * polarisations_;
  }

  void describe() {
    result_.info = selection_.info();
    result_.autocorrelations_left_out = selection_.autocorrelations_left_out();
    if (!result_.info.centre_deg)
      result_.warnings.push_back("the phase centre is left out: " + result_.info.why_no_centre);
  }

  void lay_out() {
    for (std::size_t part = 0; part < selection_.parts(); ++part) {
      for (const RowKey& key : selection_.keys(set_, part))
        ++regions_[{key.antenna1, key.antenna2}].rows[key.band];
      if (regions_.size() > max_baselines)
        throw InputError(fmt::format("it has more than {} baselines", max_baselines));
    }
    std::uint64_t end = 0;
    for (auto& [antennas, region] : regions_) {
      region.start = region.next_values = end;
      std::size_t channels = 0;
      for (const auto& [band, rows] : region.rows) {
        region.next_values += rows * sizeof(Head);
        end += rows * (sizeof(Head) + values_of(band) * sizeof(Stored));
        channels += values_of(band) / polarisations_;
      }
      if (channels > max_channels) {
        throw InputError(fmt::format("a baseline has {} channels, and the limit is {}; give --spw",
                                     channels, max_channels));
      }
    }
    // The output is in double, and so less than twice the scratch file.
    require_disk(scratch_.file().path().parent_path(), 3.0 * static_cast<double>(end),
                 "the output and its scratch file");
  }

  // False if it has no place or time.
  bool store(const RowKey& key, const Cells& cells, std::size_t row) {
    const double* const uvw = &cells.uvw_m[3 * row];
    if (!std::isfinite(key.time_s + uvw[0] + uvw[1] + uvw[2])) return false;
    std::vector<Stored> values(values_of(key.band));
    for (std::size_t n = 0; n < values.size(); ++n) {
      const Stored given{cells.values[row * values.size() + n],
                         cells.weights[row * values.size() + n]};
      const bool counts =
          given.weight > 0 &&
          std::isfinite(double{given.weight} + given.value.real() + given.value.imag());
      if (counts) values[n] = given;
      has_usable_ = has_usable_ || counts;
      result_.usable += counts && n % polarisations_ == 0 ? 1 : 0;
    }
    Region& region = regions_.at({key.antenna1, key.antenna2});
    const Head head{
        key.time_s, cells.interval_s[row], {uvw[0], uvw[1], uvw[2]}, key.band, region.next_values};
    scratch_.file().write_at(region.start + region.heads++ * sizeof(Head),
                             std::as_bytes(std::span(&head, 1)));
    scratch_.file().write_at(head.values_at, std::as_bytes(std::span(values)));
    region.next_values += values.size() * sizeof(Stored);
    ++result_.rows;
    result_.values += values.size() / polarisations_;
    return true;
  }

  void sort_rows() {
    Cells room;
    std::uint64_t dropped = 0;
    for (std::size_t part = 0; part < selection_.parts(); ++part) {
      selection_.read(set_, part, room, [&](const std::vector<RowKey>& keys, const Cells& cells) {
        for (std::size_t row = 0; row < keys.size(); ++row)
          dropped += store(keys[row], cells, row) ? 0 : 1;
      });
    }
    if (dropped > 0) {
      result_.warnings.push_back(
          fmt::format("left out {} rows whose time or uvw is not finite", dropped));
    }
  }

  Channels channels_of(const Region& region) const {
    std::vector<std::tuple<double, int, std::size_t>> all;
    Channels channels;
    for (const auto& [band, rows] : region.rows) {
      const std::vector<double>& own = selection_.bands()[band].frequency_hz;
      channels.places[band].resize(own.size());
      for (std::size_t c = 0; c < own.size(); ++c) all.emplace_back(own[c], band, c);
    }
    std::ranges::sort(all);
    for (const auto& [hz, band, c] : all) {
      channels.places[band][c] = channels.frequency_hz.size();
      channels.frequency_hz.push_back(hz);
      if (const std::vector<double>& widths = selection_.bands()[band].width_hz; !widths.empty())
        channels.width_hz.push_back(widths[c]);
    }
    if (channels.width_hz.size() < all.size()) channels.width_hz.clear();
    return channels;
  }

  void write(const hdf5::Group& top) {
    write_info(top, result_.info);
    std::optional<hdf5::Group> first;
    int current = 0;
    for (const auto& [antennas, region] : regions_) {
      if (region.heads == 0) continue;
      if (!first || antennas.first != current) {
        current = antennas.first;
        first = top.create_group(std::to_string(current));
      }
      write_baseline(first->create_group(std::to_string(antennas.second)), antennas, region);
      ++result_.baselines;
    }
  }

  void write_baseline(const hdf5::Group& group, const Antennas& antennas,
                      const Region& region) const {
    require_memory(3.0 * static_cast<double>(region.heads * sizeof(Head)), "a baseline's times");
    std::vector<Head> heads(region.heads);
    scratch_.file().read_at(region.start, std::as_writable_bytes(std::span(heads)));
    std::ranges::stable_sort(heads, {}, [](const Head& head) { return head.time_s; });
    const std::vector<std::size_t> rows = merged_rows(heads);
    const Channels channels = channels_of(region);

    VisibilityBlock block{.frequency_hz = channels.frequency_hz,
                          .channel_width_hz = channels.width_hz};
    for (std::size_t i = 0; i < heads.size(); ++i) {
      if (rows[i] < block.rows()) continue;
      block.time_mjd.push_back(heads[i].time_s / 86'400);
      block.integration_s.push_back(heads[i].interval_s);
      block.uvw_m.insert(block.uvw_m.end(), heads[i].uvw_m.begin(), heads[i].uvw_m.end());
    }
    block.antenna1.assign(block.rows(), antennas.first);
    block.antenna2.assign(block.rows(), antennas.second);
    write_coordinates(group, block, result_.info.centre_deg);
    write_values(group, heads, rows, channels);
  }

  void write_values(const hdf5::Group& group, const std::vector<Head>& heads,
                    const std::vector<std::size_t>& rows, const Channels& channels) const {
    const hdf5::Shape shape{rows.back() + 1, channels.frequency_hz.size(), polarisations_};
    const hdf5::Dataset value_dataset = group.create_dataset<Complex>("vis", shape);
    const hdf5::Dataset weight_dataset = group.create_dataset<float>("weight", shape);
    const std::size_t width = channels.frequency_hz.size() * polarisations_;
    const std::size_t step = std::max<std::size_t>(1, batch_values / width);
    std::vector<Complex> batch;
    std::vector<float> weights;
    std::vector<Stored> values;
    for (std::size_t i = 0, first = 0; i < heads.size(); first += step) {
      const std::size_t count = std::min(step, rows.back() + 1 - first);
      batch.assign(count * width, {NAN, NAN});
      weights.assign(count * width, 0);
      for (; i < heads.size() && rows[i] < first + count; ++i) {
        values.resize(values_of(heads[i].band));
        scratch_.file().read_at(heads[i].values_at, std::as_writable_bytes(std::span(values)));
        const Stored* next = values.data();
        for (const std::size_t place : channels.places.at(heads[i].band)) {
          const std::size_t at = (rows[i] - first) * width + place * polarisations_;
          for (std::size_t n = at; n < at + polarisations_; ++n, ++next) {
            batch[n] = next->value;
            weights[n] = next->weight;
          }
        }
      }
      value_dataset.write_rows(batch.data(), first, count);
      weight_dataset.write_rows(weights.data(), first, count);
    }
  }

  const MeasurementSet& set_;
  Selection selection_;
  std::size_t polarisations_;
  fs::path output_;
  OutputFile scratch_;  // Never committed.
  std::map<Antennas, Region> regions_;
  bool has_usable_ = false;
  Converted result_;
};

}  // namespace

Converted convert(const fs::path& set, const Request& request, const fs::path& output) {
  Converted result;
  with_set(set, [&](const MeasurementSet& tables) {
    result = Conversion(tables, request, output).run();
  });
  return result;
}

}  // namespace fringe::ms
