"""Forecasts of statsforecast, refitted at each origin, from one JSON file to another.

It imports nothing of psodbn, as statsforecast needs an older pandas and so its own environment.
"""

import json
import sys
from pathlib import Path

import numpy as np
from statsforecast.models import MSTL, AutoETS


def main() -> None:
    task, forecasts = json.loads(Path(sys.argv[1]).read_text()), []
    for history in task["histories"]:
        seasons = task["seasons"]
        model = MSTL(seasons) if len(seasons) > 1 else AutoETS(season_length=seasons[0])
        forecasts.append(model.forecast(np.array(history, float), task["horizon"])["mean"].tolist())
    Path(sys.argv[2]).write_text(json.dumps(forecasts))


if __name__ == "__main__":
    main()
