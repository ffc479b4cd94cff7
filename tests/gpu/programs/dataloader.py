"""Forks its workers after CUDA has started, and spawns one that uses the GPU itself."""

import torch


def use_gpu():
    torch.ones(8, device="cuda").mul_(2).sum().item()


if __name__ == "__main__":
    total = torch.zeros((), device="cuda")
    data = torch.utils.data.TensorDataset(torch.arange(256.0))
    loader = torch.utils.data.DataLoader(
        data, batch_size=8, num_workers=4, pin_memory=True, multiprocessing_context="fork"
    )
    for _ in range(2):
        for (batch,) in loader:
            total += batch.cuda(non_blocking=True).sum()
    worker = torch.multiprocessing.get_context("spawn").Process(target=use_gpu)
    worker.start()
    worker.join()
    print("result:", total.item(), worker.exitcode)
