"""The mathematics: CMA-ES, its presets, tuners and measures. No I/O and no Ray."""
