"""Readers that turn files into `ModelAsset`s."""
