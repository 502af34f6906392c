"""`howsure report`"""

from howsure.cli.output import JsonFlag, show, show_json
from howsure.cli.summary import Directory


def report(directory: Directory, as_json: JsonFlag = False) -> None:
    """Write report.html again, with any drift in production."""
    from howsure.monitoring.drift import write_report

    path = write_report(directory)
    if as_json:
        show_json({"report": str(path)})
    else:
        show(f"Report: {path}")
