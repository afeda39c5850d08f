"""accelerate launch train/lora.py recipe=cockpit [key=value ...]: the same as `whisper-adapt train`."""

import sys

from whisper_adapt.commands.cli import reported_errors
from whisper_adapt.commands.terminal import show_results
from whisper_adapt.commands.train import train

if __name__ == "__main__":
    if "--help" in sys.argv:
        print(__doc__)
        sys.exit()
    with reported_errors():
        show_results(train(*sys.argv[1:]))
