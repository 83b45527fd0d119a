import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

import intervalbench as ib
from intervalbench.models import BPNet, WeibullAFT, threads


def counts():
    return {torch.get_num_threads(), *(pool["num_threads"] for pool in threadpool_info())}


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    with threadpool_limits(2):
        torch.set_num_threads(2)
        yield
    torch.set_num_threads(before)


@pytest.mark.parametrize(("worth_sharing", "expected"), [(1e9, 1), (1e3, 2)])
def test_only_a_large_fit_shares_its_work(two_threads, monkeypatch, worth_sharing, expected):
    class Watched(WeibullAFT):
        def _fit(self, *given):
            self.counts_ = counts()

    cohort = ib.simulate("s1", 100)
    monkeypatch.setattr(threads, "WORTH_SHARING", worth_sharing)
    assert Watched().fit(cohort.X, cohort.y).counts_ == {expected}
    assert counts() == {2}


def test_the_caller_has_its_threads_between_epochs(two_threads):
    class Watched(BPNet):
        def _epochs(self, *given):
            yield from (max(counts()) for _ in range(2))

    cohort = ib.simulate("s1", 100)
    assert [(seen, counts()) for seen in Watched().fit_epochs(cohort.X, cohort.y)] == [(1, {2})] * 2
