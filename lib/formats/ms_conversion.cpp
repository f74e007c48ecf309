// A set is stored by time and the output by baseline, so the rows pass through a scratch file.
#include "formats/ms_conversion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "formats/hdf5.hpp"
#include "formats/visibility_file.hpp"
#include "fringe/error.hpp"
#include "support/installation.hpp"
#include "support/text.hpp"

namespace fringe::ms {
namespace {

using Stored = std::complex<float>;

constexpr std::size_t batch_values = 1 << 20;

// What the scratch file holds of a row beside its values.
struct Head {
  Row row;
  std::int64_t band = 0;
  std::uint64_t values_at = 0;
};

// One baseline's heads lie together in the scratch file, and its values follow them.
struct Region {
  std::uint64_t start = 0;
  std::uint64_t heads = 0;
  std::uint64_t next_values = 0;
};

// The channels of a baseline's bands together, ascending.
struct Channels {
  std::vector<double> frequency_hz;
  std::map<std::int64_t, std::vector<std::size_t>> places;  // Of each band's own.
};

std::string polarisation_name(int code) {
  constexpr std::array names{"I", "Q", "U", "V", "RR", "RL", "LR", "LL", "XX", "XY", "YX", "YY"};
  return code >= 1 && code <= std::ssize(names) ? names.at(code - 1) : std::to_string(code);
}

// The output row of each head. Bands share a row where their times and coordinates agree.
std::vector<std::size_t> merged_rows(const std::vector<Head>& heads) {
  std::vector<std::size_t> rows;
  std::set<std::int64_t> filled;
  const Row* first = nullptr;
  for (const Head& head : heads) {
    const bool joins =
        first != nullptr && first->time_s == head.row.time_s && !filled.contains(head.band) &&
        std::ranges::equal(first->uvw_m, head.row.uvw_m,
                           [](double a, double b) { return std::abs(a - b) < 1e-6; });
    if (!joins) {
      first = &head.row;
      filled.clear();
    }
    filled.insert(head.band);
    rows.push_back(rows.empty() ? 0 : rows.back() + (joins ? 0 : 1));
  }
  return rows;
}

class Conversion {
 public:
  Conversion(MeasurementSet& set, const Request& request, const fs::path& output)
      : set_(set),
        selection_(set, request),
        polarisations_(selection_.correlations().size()),
        output_(output),
        scratch_(output.string() + ".rows") {}

  Converted run() {
    describe();
    lay_out();
    sort_rows();
    if (result_.usable == 0) {
      throw InputError(fmt::format(
          "nothing is usable: all {} values of the first polarisation are flagged or not finite",
          result_.values));
    }
    hdf5::write_file(output_, [&](const hdf5::Group& root) { write(root.create_group("vis")); });
    return result_;
  }

 private:
  std::size_t values_of(std::int64_t band) const {
    return selection_.bands()[band].frequency_hz.size() * polarisations_;
  }

  void describe() {
    const Field& field = selection_.field();
    result_.field = field.name;
    result_.autocorrelations_left_out = selection_.autocorrelations_left_out();
    std::vector<std::string> names;
    for (const int code : selection_.correlations()) names.push_back(polarisation_name(code));
    result_.polarisations = join(names, " ");
    if (field.frame == "J2000" || field.frame == "ICRS") {
      constexpr double degrees = 180 / std::numbers::pi;
      const double ra = std::fmod(field.centre_rad[0] * degrees, 360);
      result_.centre_deg = {ra < 0 ? ra + 360 : ra, field.centre_rad[1] * degrees};
    } else {
      result_.warnings.push_back(fmt::format(
          "the phase centre is in the frame {}, not J2000 or ICRS, and is left out", field.frame));
    }
  }

  void lay_out() {
    std::uint64_t end = 0;
    for (const auto& [antennas, counts] : selection_.rows()) {
      Region& region = regions_[antennas];
      region.start = region.next_values = end;
      std::size_t channels = 0;
      for (const auto& [band, rows] : counts) {
        region.next_values += rows * sizeof(Head);
        end += rows * (sizeof(Head) + values_of(band) * sizeof(Stored));
        channels += values_of(band) / polarisations_;
      }
      if (channels > max_channels) {
        throw InputError(fmt::format("a baseline has {} channels, and the limit is {}; give --spw",
                                     channels, max_channels));
      }
    }
    // The output is in double, and so twice the scratch file.
    require_disk(scratch_.file().path().parent_path(), 3.0 * static_cast<double>(end),
                 "the output and its scratch file");
  }

  void sort_rows() {
    const auto is_finite = [](double x) { return std::isfinite(x); };
    std::vector<Stored> values;
    std::uint64_t dropped = 0;
    for (std::uint64_t index = 0; index < set_.rows(); ++index) {
      const RowKey key = set_.key(index);
      if (!selection_.has(key)) continue;
      Region& region = regions_.at({key.antenna1, key.antenna2});
      values.resize(values_of(key.band));
      const Head head{set_.read(index, selection_.bands()[key.band], values.data()), key.band,
                      region.next_values};
      if (!is_finite(head.row.time_s) || !std::ranges::all_of(head.row.uvw_m, is_finite)) {
        ++dropped;
        continue;
      }
      scratch_.file().write_at(region.start + region.heads++ * sizeof(Head),
                               std::as_bytes(std::span(&head, 1)));
      scratch_.file().write_at(head.values_at, std::as_bytes(std::span(values)));
      region.next_values += values.size() * sizeof(Stored);
      ++result_.rows;
      for (std::size_t i = 0; i < values.size(); i += polarisations_) {
        ++result_.values;
        if (is_finite(values[i].real()) && is_finite(values[i].imag())) ++result_.usable;
      }
    }
    if (dropped > 0) {
      result_.warnings.push_back(
          fmt::format("left out {} rows whose time or uvw is not finite", dropped));
    }
  }

  Channels channels_of(const Antennas& antennas) const {
    std::vector<std::tuple<double, int, std::size_t>> all;
    Channels channels;
    for (const auto& [band, rows] : selection_.rows().at(antennas)) {
      const std::vector<double>& own = selection_.bands()[band].frequency_hz;
      channels.places[band].resize(own.size());
      for (std::size_t c = 0; c < own.size(); ++c) all.emplace_back(own[c], band, c);
    }
    std::ranges::sort(all);
    for (const auto& [hz, band, c] : all) {
      channels.places[band][c] = channels.frequency_hz.size();
      channels.frequency_hz.push_back(hz);
    }
    return channels;
  }

  void write(const hdf5::Group& top) {
    top.set_attribute("polarisations", result_.polarisations);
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
    std::ranges::stable_sort(heads, {}, [](const Head& head) { return head.row.time_s; });
    const std::vector<std::size_t> rows = merged_rows(heads);
    const Channels channels = channels_of(antennas);

    VisibilityBlock block{.frequency_hz = channels.frequency_hz};
    for (std::size_t i = 0; i < heads.size(); ++i) {
      if (rows[i] < block.rows()) continue;
      block.time_mjd.push_back(heads[i].row.time_s / 86'400);
      for (const double metres : heads[i].row.uvw_m) block.uvw_m.push_back(-metres);
    }
    block.antenna1.assign(block.rows(), antennas.first);
    block.antenna2.assign(block.rows(), antennas.second);
    write_coordinates(group, block, result_.centre_deg);
    write_values(
        group.create_dataset<Complex>("vis", {block.rows(), block.channels(), polarisations_}),
        heads, rows, channels);
  }

  void write_values(const hdf5::Dataset& dataset, const std::vector<Head>& heads,
                    const std::vector<std::size_t>& rows, const Channels& channels) const {
    const std::size_t width = channels.frequency_hz.size() * polarisations_;
    const std::size_t step = std::max<std::size_t>(1, batch_values / width);
    std::vector<Complex> batch;
    std::vector<Stored> values;
    for (std::size_t i = 0, first = 0; i < heads.size(); first += step) {
      const std::size_t count = std::min(step, rows.back() + 1 - first);
      batch.assign(count * width, {NAN, NAN});
      for (; i < heads.size() && rows[i] < first + count; ++i) {
        values.resize(values_of(heads[i].band));
        scratch_.file().read_at(heads[i].values_at, std::as_writable_bytes(std::span(values)));
        const Stored* next = values.data();
        for (const std::size_t place : channels.places.at(heads[i].band)) {
          std::copy_n(next, polarisations_,
                      &batch[(rows[i] - first) * width + place * polarisations_]);
          next += polarisations_;
        }
      }
      dataset.write_rows(batch.data(), first, count);
    }
  }

  MeasurementSet& set_;
  Selection selection_;
  std::size_t polarisations_;
  fs::path output_;
  OutputFile scratch_;  // Never committed.
  std::map<Antennas, Region> regions_;
  Converted result_;
};

}  // namespace

Converted convert(const fs::path& set, const Request& request, const fs::path& output) {
  if (!fs::exists(set / "table.dat")) {
    throw InputError(set.string() + (fs::exists(set) ? ": is no Measurement Set" : ": is missing") +
                     "; name the unpacked folder that holds table.dat");
  }
  const auto open = casacore_module.function<decltype(fringe_open_measurement_set)>(
      "fringe_open_measurement_set");
  try {
    // casacore would expand a leading ~.
    const std::unique_ptr<MeasurementSet> tables(open(fs::absolute(set).c_str()));
    return Conversion(*tables, request, output).run();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", set.string(), error.what()));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw InputError(
        fmt::format("{}: cannot be read as a Measurement Set ({}); check that it was copied whole",
                    set.string(), join(split(error.what(), '\n'), " ")));
  }
}

}  // namespace fringe::ms
