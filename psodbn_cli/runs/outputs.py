"""An evaluation as the files of a run folder."""

from psodbn_cli.evaluation.loop import Evaluation
from psodbn_cli.model.files import save_model
from psodbn_cli.store.folder import RunFolder


def write_outputs(folder: RunFolder, evaluation: Evaluation) -> None:
    """Write everything but result.json, which marks the run as finished."""
    for name, rows in evaluation.tables.items():
        if rows:  # without any it would have no header either
            folder.write_csv(f"{name}.csv", rows)
    for name, document in evaluation.documents.items():
        folder.write_json(f"{name}.json", document)
    folder.write_csv("predictions.csv", evaluation.predictions)
    save_model(folder, evaluation.model)
