"""The allocator collector against a stand-in for PyTorch's CUDA allocator. tests/gpu/run has the real one."""

from pathlib import Path
from unittest import mock

import peakscope
import pytest
import torch


@pytest.fixture
def gpu(monkeypatch):
    fake = mock.Mock(allocated=0)
    fake.cuda.device_count.return_value = 2
    fake.cuda.memory_stats_as_nested_dict = lambda gpu: {
        "allocated_bytes": {"all": {"current": fake.allocated * gpu}},
        "reserved_bytes": {"all": {"current": 2 * fake.allocated * gpu}},
    }
    fake.cuda.memory._dump_snapshot = lambda path: Path(path).write_text("not a snapshot")
    fake._C._cuda_isHistoryEnabled.return_value = False
    fake._C._cuda_isHistoryEnabled.side_effect = lambda: fake.cuda.init.assert_called() or mock.DEFAULT
    monkeypatch.setattr(peakscope._devices, "torch_with_cuda", lambda: fake)
    return fake


def test_every_step_is_logged_and_running_out_dumps_a_snapshot(tmp_path, gpu):
    profile = peakscope.profile(tmp_path, schedule=peakscope.schedule(active=2), collectors=["allocator"])

    @profile
    def train():
        for _ in range(400):
            gpu.allocated += 1000
            profile.step()
        [observer] = gpu._C._cuda_attach_out_of_memory_observer.call_args.args
        observer(1, 2, 3, 4)
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        train()
    [device] = peakscope.load(tmp_path / "allocator/rank0.json").memory()["devices"]
    assert (device["device"], device["peak_reserved_bytes"], device["leak_bytes_per_step"]) == ("cuda:1", 800_000, 1000)
    assert peakscope.load(profile.traces[0]).info()["counters"] == 2
    assert (tmp_path / "allocator/rank0.oom.pickle").exists()
    assert gpu.cuda.memory._record_memory_history.call_args_list == [
        mock.call(max_entries=100_000),
        mock.call(enabled=None),
    ]
    assert "allocator/rank0.html" in profile.report.read_text()


def test_it_is_on_by_default_with_a_gpu_and_leaves_the_programs_history_alone(tmp_path, gpu, monkeypatch):
    monkeypatch.setitem(peakscope.collectors._registry, "torch", peakscope.collectors.Scopes)
    gpu._C._cuda_isHistoryEnabled.return_value = True
    with peakscope.profile(tmp_path):
        assert (tmp_path / "allocator/rank0.json").exists()
    gpu.cuda.memory._record_memory_history.assert_not_called()
