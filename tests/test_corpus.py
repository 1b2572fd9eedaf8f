import corpus
import pytest
from support import need


@pytest.mark.parametrize(
    ("compiler", "headers"), [("nvcc", corpus.toolkit_headers), ("g++", corpus.libstdcxx_headers)]
)
def test_no_system_header_changes(compiler, headers):
    need(compiler)
    paths = headers()
    changed, refused = corpus.pass_through(paths)
    assert changed == []
    assert len(refused) < len(paths) / 100


def test_probes_planted_in_the_toolkit_raise_no_error():
    need("nvcc")
    counts, errors = corpus.plant(corpus.toolkit_headers())
    assert [str(error) for error in errors] == []
    assert counts["parsed_functions"] > 100
