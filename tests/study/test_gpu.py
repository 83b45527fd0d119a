"""Studies on a real CUDA card. They are skipped where there is none."""

import pytest
import torch

import intervalbench as ib
from intervalbench.store.results import load_table
from intervalbench.store.schema import TRIALS
from intervalbench.study.ray.cluster import connected

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")


@pytest.fixture(scope="module", autouse=True)
def private_ray():
    with connected(workers=2):
        yield


def search(store, replicates, **options):
    dataset = {"simulate": {"scenario": "s2", "p": 20}, "split": {"replicates": replicates}}
    study = {"datasets": [dataset], "models": [{"model": "icoden", "search": {"trials": 32}}]}
    results = ib.run_study(study, store, quiet=True, **options).query("model == 'icoden'")
    assert results["nll"].notna().all()
    return results, set(load_table(store, TRIALS)["device"])


def test_searches_on_a_card_find_models_as_good_as_those_on_a_cpu(tmp_path):
    on_card, devices = search(tmp_path / "card", 4, gpus_per_trial=1)
    on_cpu, _ = search(tmp_path / "cpu", 4, gpus_per_trial=0)
    assert devices == {"cuda"}
    assert on_card["hardware"].str.startswith(torch.cuda.get_device_name()).all()
    assert on_card["nll"].mean() == pytest.approx(on_cpu["nll"].mean(), abs=0.02)


def test_by_default_the_cpus_and_the_card_both_work(tmp_path):
    _, devices = search(tmp_path, 100)
    assert devices == {"cpu", "cuda"}
