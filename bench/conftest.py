from bench import table


def pytest_addoption(parser):
    parser.addoption("--all-rows", action="store_true", help="benchmark every row of the table")


def pytest_ignore_collect(collection_path, config):
    if collection_path.name == "test_speed.py" and not config.getoption("benchmark_only"):
        return True
    return None


def pytest_generate_tests(metafunc):
    if "contender" in metafunc.fixturenames:
        rows = [r for r in table.rows() if r.is_headline or metafunc.config.getoption("all_rows")]
        pairs = [(row, name) for row in rows for name in ("fastcal", *row.peers())]
        metafunc.parametrize("row, contender", pairs, ids=[f"{r.id}-{name}" for r, name in pairs])
