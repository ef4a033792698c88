"""Fit a damage classifier on a folder of images, and score it.

`rubblescope_trainer.training.train` and `rubblescope_trainer.evaluation.evaluate` are the entry
points. They are not imported here, so that scoring a bundle does not wait for torch.
"""
