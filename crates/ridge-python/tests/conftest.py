import os
import sys

import pytest

pytest.register_assert_rewrite("common")

# Spark stays on loopback, and its workers use this environment.
os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
