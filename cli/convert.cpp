#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/command.hpp"
#include "formats/ms_conversion.hpp"
#include "formats/own_files.hpp"
#include "fringe/error.hpp"
#include "harness/progress.hpp"
#include "support/memory.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

struct ConvertArguments {
  std::string set, out;
  std::vector<std::string> windows;
  ms::Request request;
  bool force = false;
};

int convert(const ConvertArguments& arguments) {
  const fs::path inside =
      fs::weakly_canonical(fs::absolute(arguments.out))
          .lexically_relative(fs::weakly_canonical(fs::absolute(arguments.set)));
  if (*inside.begin() != "..")
    throw InputError(arguments.out + ": lies in the Measurement Set; write it elsewhere");
  own::check({own::conversion(arguments.out)}, {}, arguments.force);
  ms::Request request = arguments.request;
  if (!arguments.windows.empty()) request.windows = split(join(arguments.windows, ","), ',');
  Progress progress(1);
  progress.begin("converting");
  const ms::Converted done = ms::convert(arguments.set, request, arguments.out);
  Progress::erase_line();
  for (const std::string& warning : done.warnings) warn(warning);
  fmt::print("Field {}", done.field);
  if (done.centre_deg) fmt::print(" at {:.6f} degrees", fmt::join(*done.centre_deg, ", "));
  fmt::print("; polarisations {}\n", done.polarisations);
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
  options.add("--column", "NAME", a->request.column, "The values (default: DATA)");
  options.add("--field", "ID|NAME", a->request.field, "The field; needed if there are several");
  options.add("--spw", "LIST", a->windows, "Spectral windows, such as 0,2-5 (default: all)");
  options.flag("--autocorrelations", a->request.autocorrelations, "Keep the autocorrelations");
  options.force(a->force);
  return [a](const Context&) { return convert(*a); };
}

const bool has_convert =
    add_command({"convert", "Turn a Measurement Set into a visibility file", convert_command});

}  // namespace
}  // namespace fringe::cli
