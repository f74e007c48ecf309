#include <fmt/format.h>

#include "cli/job_setup.hpp"
#include "formats/ms_conversion.hpp"
#include "formats/own_files.hpp"
#include "support/memory.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

struct ConvertArguments {
  std::string set, out;
  SelectionOptions selection;
  bool force = false;
};

int convert(const ConvertArguments& arguments) {
  ms::require_outside(arguments.set, arguments.out);
  own::check({own::conversion(arguments.out)}, {}, arguments.force);
  Progress progress(1);
  progress.begin("converting");
  const ms::Converted done =
      ms::convert(arguments.set, arguments.selection.request(), arguments.out);
  Progress::erase_line();
  for (const std::string& warning : done.warnings) warn(warning);
  fmt::print("{}\n", description_of(done.info));
  fmt::print("{} rows of {} baselines; {} rows of autocorrelations left out\n", done.rows,
             done.baselines, done.autocorrelations_left_out);
  fmt::print("{} usable of {} values in the first polarisation\nWrote {}; peak memory {}\n",
             done.usable, done.values, arguments.out, with_prefix(peak_resident_bytes(), "B"));
  return 0;
}

Action convert_command(Options& options) {
  const auto a = std::make_shared<ConvertArguments>();
  options.add("input", "OBS.ms", a->set, "The Measurement Set's folder", Need::required);
  options.add("--out", "VIS.h5", a->out, "Write the visibility file", Need::required);
  a->selection.declare(options);
  options.force(a->force);
  return [a](const Context&) { return convert(*a); };
}

const bool has_convert =
    add_command({"convert", "Turn a Measurement Set into a visibility file", convert_command});

}  // namespace
}  // namespace fringe::cli
