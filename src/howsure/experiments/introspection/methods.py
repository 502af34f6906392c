"""The rows of the tables."""

from howsure.experiments.introspection import prompted, sampled, tuned

PROMPTED = {
    "i-prompt": prompted.I_PROMPT,
    "uep": prompted.UEP,
    "s-token": prompted.S_TOKEN,
    "topk-s": sampled.TOPK_S,
    "cef": sampled.CEF,
}
TUNED = {
    "r-tuning": tuned.R_TUNING,
    "pf-sft": tuned.PF_SFT,
    "idk-dpo": tuned.IDK_DPO,
    "cit-gd": tuned.CIT_GD,
    "cit": tuned.CIT,
}
DEFAULT, CATEGORY = "default", "category"
TITLES = {
    **{name: method.title for name, method in PROMPTED.items()},
    **{name: method.title for name, method in TUNED.items()},
    DEFAULT: "howsure's default",
    CATEGORY: "Category alone",
}
