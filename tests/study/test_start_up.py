"""No worker starts until the coordinator has imported its code, so every study waits for that."""

import subprocess
import sys


def test_the_coordinator_loads_none_of_the_libraries_that_only_fits_need():
    code = "import sys, intervalbench.study.ray.tuner; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "ray.tune" in loaded
    # After `import scipy`, SciPy loads each of its parts on first use.
    assert not loaded & {"scipy.special", "scipy.stats", "sklearn", "numba", "torch"}
