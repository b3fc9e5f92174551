import torch

from common import measure

counts = torch.zeros(256, dtype=torch.int32, device="cuda")
measure("launch", "PyTorch", lambda: counts.add_(1), lambda calls: bool((counts == calls).all()))
