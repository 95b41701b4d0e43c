"""ridge side by side with other tools. ``cargo xtask bench --peers`` sets this up and runs it."""

import os

# These hold OpenBLAS to an older CPU's kernels, and it reads them when NumPy is first imported.
for _name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_name, None)
