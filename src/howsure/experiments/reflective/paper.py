"""The paper's protocol, and its figures as fractions."""

TITLE = "Adaptive Platt Scaling (Sicilia and Alikhani)"
BENCHMARKS = ("mmlu_pro", "bbh", "fortunedial")
SIZE = 1200
TRAIN_SHARE = 0.6
TEMPERATURE = 0.7
STYLE = "paper"
SKILL_CLIP = 0.25
ALPHA = 0.05

_COLUMNS = ("MMLU-Pro", "BBH", "FortUneDial", "Mean", "Minimum", "Maximum")
TABLE_1 = {
    "eq3": dict(zip(_COLUMNS, (0.028, 0.050, 0.020, 0.032, -0.003, 0.090), strict=True)),
    "eq8": dict(zip(_COLUMNS, (0.020, 0.033, 0.022, 0.025, -0.002, 0.091), strict=True)),
    "eq9": dict(zip(_COLUMNS, (0.029, 0.095, 0.027, 0.050, -0.019, 0.140), strict=True)),
}

# Table 2 is of one model.
CASE_STUDY = "Llama 3.1 8B"
ABLATION = {"eq8": 0.008, "no_category": 0.032, "no_stated": 0.020, "eq9": 0.039}
EFFECTS_BENCHMARK = "MMLU-Pro"
HARDEST = {"law": -2.0, "computer science": -1.9, "engineering": -1.9, "philosophy": -1.9}
EASIEST = {"psychology": -0.3, "health": -0.8, "physics": -0.9, "history": -1.0}
