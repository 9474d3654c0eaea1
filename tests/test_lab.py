"""The lab itself: real clients meet the fate that each setup is meant to stage."""

import io
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from lab import SETUPS, Setup, parts, stage

V2 = {"SYCL_UR_USE_LEVEL_ZERO_V2": "1"}
TWO_CARDS = ("b70", "b580")


def cache_entries(staged):
    return sorted(Path(staged.env["XDG_CACHE_HOME"]).rglob("*.bin"))


@pytest.mark.parametrize(
    ("setup", "truth"),
    [
        pytest.param(Setup(loader="1.28.2", graph_extension="experimental"), "ok", id="experimental-graphs"),
        pytest.param(Setup(loader="1.28.2", gpus=("a770",)), "ok", id="alchemist-gets-v1"),
        pytest.param(Setup(loader="1.28.2", gpus=("a770",), env=V2), "crash", id="alchemist-forced-to-v2"),
        pytest.param(Setup(release="2025.2.2", env=V2), "ok", id="opt-in-v2"),
        pytest.param(Setup(gpus=()), "no-device", id="no-gpu"),
        pytest.param(Setup(fault="init-segfault"), "crash", id="init-segfault"),
        pytest.param(Setup(fault="init-hang"), "hang", id="init-hang"),
        pytest.param(Setup(fault="out-of-memory"), "exception", id="out-of-memory"),
        pytest.param(Setup(fault="null-function"), "ok", id="null-function-is-never-called"),
    ],
)
def test_the_oracle_meets_the_staged_truth(setup, truth, tmp_path):
    assert stage(setup, tmp_path).oracle() == truth


def test_only_the_affinity_mask_spares_an_igpu_beside_battlemage(tmp_path):
    staged = stage(Setup(loader="1.28.2", gpus=("uhd770", "b70")), tmp_path)
    assert staged.oracle(staged.env | {"ONEAPI_DEVICE_SELECTOR": "level_zero:0"}) == "crash"
    assert staged.oracle(staged.env | {"ZE_AFFINITY_MASK": "0"}) == "ok"


def test_a_fault_can_be_kept_to_one_device(tmp_path):
    staged = stage(Setup(gpus=TWO_CARDS, fault="wrong-results", fault_device=1), tmp_path)
    assert staged.oracle(staged.env | {"ZE_AFFINITY_MASK": "0"}) == "ok"
    assert staged.oracle(staged.env | {"ZE_AFFINITY_MASK": "1"}) == "wrong"


def test_cards_that_cannot_share_a_context_work_alone(tmp_path):
    staged = stage(Setup(gpus=TWO_CARDS, fault="multi-context"), tmp_path)
    assert staged.oracle(argv=staged.cache_client) == "exception"
    for index in range(len(TWO_CARDS)):
        alone = staged.env | {"ONEAPI_DEVICE_SELECTOR": f"level_zero:{index}"}
        assert staged.oracle(alone, staged.cache_client) == "ok"


@pytest.mark.parametrize("name", ["graph-crash", "graph-crash-new"])
def test_the_gpu_still_computes_through_opencl(name, tmp_path, capsys):
    staged = stage(SETUPS[name], tmp_path)
    assert staged.oracle(staged.env | {"ONEAPI_DEVICE_SELECTOR": "opencl:gpu"}) == "ok"
    assert "OpenCL Graphics: Intel(R) Arc(TM) Pro B70 Graphics (simulated)" in capsys.readouterr().out


def test_naming_the_cpu_runtime_gets_round_its_dangling_icd_file(tmp_path, capsys):
    staged = stage(SETUPS["dangling-icd"], tmp_path)
    assert staged.oracle() == "ok"
    assert "OpenCL" not in capsys.readouterr().out
    assert staged.oracle(staged.env | {"OCL_ICD_FILENAMES": str(parts.cpu_driver())}) == "ok"
    assert "OpenCL" in capsys.readouterr().out


def test_a_virtualenv_finds_its_runtime_without_a_library_path(tmp_path):
    staged = stage(Setup(), tmp_path)
    assert str(staged.runtime) not in staged.system_env["LD_LIBRARY_PATH"]
    assert staged.oracle(staged.system_env) == "ok"


@pytest.mark.parametrize(("cache", "added_by_two_runs"), [("healthy", 0), ("truncated", 2)])
def test_a_cut_cache_entry_is_compiled_again_on_every_run(cache, added_by_two_runs, tmp_path):
    staged = stage(replace(SETUPS["cache-healthy"], gpus=("uhd770", "b70"), cache=cache), tmp_path)
    assert len(cache_entries(staged)) == 2
    assert [staged.oracle(), staged.oracle()] == ["ok", "ok"]
    assert len(cache_entries(staged)) == 2 * (1 + added_by_two_runs)


def test_a_native_binary_is_an_elf_file_that_is_refused_after_one_flipped_bit(tmp_path):
    staged = stage(SETUPS["cache-healthy"], tmp_path)
    (entry,) = cache_entries(staged)
    content = bytearray(entry.read_bytes())
    payload = ELFFile(io.BytesIO(content[16:]))
    assert payload["e_machine"] in (205, "EM_INTELGT", "EM_INTEL205")
    assert payload.get_section_by_name(".ze_info")
    content[len(content) // 2] ^= 1
    entry.write_bytes(content)
    assert staged.oracle() == "exception"


def test_a_misspelt_setup_is_refused():
    with pytest.raises(ValueError, match="fault is 'segv'"):
        Setup(fault="segv")


def test_the_lab_command_lists_every_setup():
    listing = subprocess.check_output([sys.executable, parts.SOURCES], text=True)
    assert set(SETUPS) <= set(listing.split())
