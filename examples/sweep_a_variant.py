"""Write an X-engine in NumPy, sweep it beside the default, and plot both.

    python sweep_a_variant.py    # writes streams.png

The same lines work in a notebook.
"""

import fringebench
import matplotlib.pyplot as plt
import numpy as np
from fringebench.variants import Array, Settings, XShape, xengine


@xengine("matmul", "A matrix product for each channel", precisions=["f64"])
class Matmul:
    def prepare(self, shape: XShape, settings: Settings) -> None:
        self.j, self.i = np.tril_indices(shape.streams)

    def run(self, samples: Array, visibilities: Array) -> None:
        x = samples.view(complex)[..., 0]
        visibilities.view(complex)[..., 0] = (x.transpose(0, 2, 1) @ x.conj())[:, self.i, self.j]


table = fringebench.run(
    "xengine", ["default", Matmul], {"streams": [16, 64, 256], "channels": 4}, counters="none"
)
print(table[["variant", "streams", "status", "seconds", "error"]])

seconds = table.pivot(index="streams", columns="variant", values="seconds")
seconds.plot(loglog=True, marker="o", ylabel=f"Time of a pass ({table.attrs['units']['seconds']})")
plt.savefig("streams.png")
