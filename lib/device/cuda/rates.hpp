#pragma once

#include "device/device.hpp"

namespace fringe::gpu {

// Times loops and copies on the device. It leaves the details empty.
DeviceCeilings measure_rates();

}  // namespace fringe::gpu
