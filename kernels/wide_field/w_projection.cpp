// The SOW's method, on the default gridder and degridder: one convolution for each visibility with
// a kernel from a table, which here holds a taper and is as fine as epsilon needs. The table grows
// as the cube of 1 / epsilon, so it serves only a rough image of a narrow field.
#include "kernels/wide_field/projection.hpp"

namespace fringe::wide_field {

FRINGE_REGISTER(registry) {
  registry.add({
      .name = "w-projection",
      .idea =
          "The SOW's convolution with a table of w-kernels, tapered and as fine as epsilon needs",
      .threaded = true,
      .dispatches_isa = true,
      .kernel = "wide-field",
      .precisions = {"f64", "f32"},
      .create =
          [&registry](const Settings& settings) {
            return make_projection(registry.variant("gridding", "default"),
                                   registry.variant("degridding", "default"), settings);
          },
  });
}

}  // namespace fringe::wide_field
