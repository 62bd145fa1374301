"""The config class of each mode, imported only when a config asks for that mode."""

DEFAULT_MODE = "structure"

CONFIGS = {
    "structure": "psodbn_cli.config.structure:StructureConfig",
    "rfid": "psodbn_cli.config.rfid:RfidConfig",
    "ecbo": "psodbn_cli.config.ecbo:EcboConfig",
    "coevolution": "psodbn_cli.config.coevolution:CoevolutionConfig",
}
