"""accelerate launch train/lora.py recipe=cockpit [key=value ...]: the same as `whisper-adapt train`."""

import sys

from whisper_adapt.commands.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
