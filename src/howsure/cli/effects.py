"""`howsure effects`"""

from howsure.cli.output import JsonFlag, show, show_json
from howsure.cli.summary import NAME_WIDTH, Directory, show_prose, show_table
from howsure.report.formats import points, shorten, signed, with_interval


def effects(directory: Directory, as_json: JsonFlag = False) -> None:
    """Show the categories where the model fails without noticing."""
    from howsure import analysis
    from howsure.analysis.stored import EFFECTS_ASSUMPTIONS, EFFECTS_REFERENCE

    table = analysis.effects(directory)
    if as_json:
        about = {"reference": EFFECTS_REFERENCE, "assumptions": EFFECTS_ASSUMPTIONS}
        show_json({"effects": table.to_dict("records"), **about})
        return
    rows = [
        [
            shorten(effect.category, NAME_WIDTH),
            f"{effect.rows:,}",
            with_interval((effect.log_odds, effect.low, effect.high), signed),
            with_interval((effect.points, effect.points_low, effect.points_high), points),
            "*" if effect.overconfident else "",
        ]
        for effect in table.itertuples()
    ]
    show_prose(
        f"The effect on being right, against {EFFECTS_REFERENCE}, in log odds and in points of "
        "probability. Worst first.\n"
    )
    show_table([["Category", "Rows", "Log odds (95%)", "Points (95%)", ""], *rows])
    if table["overconfident"].any():
        show("* The model fails here without noticing.")
    show_prose(f"\n{EFFECTS_ASSUMPTIONS}")
