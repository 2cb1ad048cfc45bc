"""Work that is done once for a clip: packing, retargeting, root motion and additive poses."""
