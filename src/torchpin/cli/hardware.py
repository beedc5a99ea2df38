"""torchpin hardware"""

from torchpin.cli import flags
from torchpin.cli.options import BESIDES_TARGET, shared_flags
from torchpin.model.settings import Options


@shared_flags(without=("glibc", "macos", "build", *BESIDES_TARGET))
def command(
    options: Options,
    output_format: flags.OutputFormat = flags.Format.text,
    verbose: flags.Verbose = False,
) -> None:
    """Show what this machine, or another, has and which torch builds would run on it.

    Example: torchpin hardware --gpu "RTX 4090" --driver 535.104.05
    """
    from torchpin.cli import console
    from torchpin.commands.hardware import hardware_report
    from torchpin.report.hardware import hardware_json, show_hardware

    answer = hardware_report(options.target)
    console.print_answer(answer, output_format, hardware_json, show_hardware, verbose=verbose)
