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
    assert len(paths) > 500
    assert (changed, refused) == ([], [])


@pytest.mark.large
def test_probes_planted_in_the_toolkit_raise_no_error():
    need("nvcc")
    counts, errors = corpus.plant(corpus.toolkit_headers())
    assert [str(error) for error in errors] == []
    assert counts["probes"] > 10_000
    assert counts["placed"] > 0.99 * counts["probes"]
    assert counts["parsed_functions"] > 0.8 * counts["functions"]


def test_the_libraries_own_expressions_are_not_refused():
    need("nvcc", "g++")
    count, refused = corpus.probe_returned_values(
        corpus.toolkit_headers() + corpus.libstdcxx_headers()
    )
    assert count > 10_000
    assert refused == []
