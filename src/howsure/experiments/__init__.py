"""Both papers' protocols and baselines. The main job imports nothing from here."""
