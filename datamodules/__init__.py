"""mirdata datasets, and the LightningDataModule that serves a benchmark's splits from them.

Only `module` and `windows` import torch.
"""
