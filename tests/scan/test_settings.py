"""Variables that the runtime cannot work with, with a real program as the oracle."""

import shutil

import pytest

from support.command import proofs, scan, severities


@pytest.mark.parametrize("value", ["true", "", "0", "1"])
def test_a_cache_setting_is_a_mistake_exactly_where_a_real_program_throws(stage, value):
    staged = stage(env={"SYCL_CACHE_PERSISTENT": value})
    expected = {"ok": None, "exception": "problem"}[staged.oracle(argv=staged.cache_client)]
    assert severities(scan("--quick", env=staged.env)).get("cache-setting-mistake") == expected


def test_a_forced_adapter_that_has_gone_is_named_and_cured(stage):
    staged = stage(env={"UR_ADAPTERS_FORCE_LOAD": "/gone/libur_adapter_level_zero_v2.so.0"})
    document = scan(env=staged.env)
    assert staged.oracle() == "no-device"
    assert severities(document) == {"forced-adapter-missing": "problem"}
    assert proofs(document, "forced-adapter-missing") == {"find-adapters": True}


def test_a_forced_adapter_under_another_name_is_tried_like_any_other(stage, tmp_path):
    staged = stage("graph-crash")
    rebuilt = shutil.copy(staged.runtime / "lib/libur_adapter_level_zero.so.0", tmp_path / "rebuilt.so")
    env = staged.env | {"UR_ADAPTERS_FORCE_LOAD": str(rebuilt)}
    document = scan(env=env)
    assert staged.oracle(env) == "ok"
    assert (document["verdict"], severities(document)) == ("healthy", {})
