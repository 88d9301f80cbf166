from pathlib import Path

import pytest

from r4_common.settings import is_setting


def is_r4_variable(name):
    return is_setting(name) and not name.startswith("R4_TEST_")


def shared_data(*parts):
    """A path in the data sets that may lie beside the checkout; the test is skipped without them."""
    path = Path(__file__).parents[3].joinpath("shared", "data", *parts)
    if not path.exists():
        pytest.skip(f"the data set {path.name} is not beside this checkout")
    return path
