"""Train the bundled models from their recipes.

python scripts/retrain.py PREPARED [MODEL...] [--out DIR]
"""

import argparse
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RELEASES = tomllib.loads((ROOT / "data" / "manifest.toml").read_text())["models"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare_data.py wrote")
    parser.add_argument("models", nargs="*", default=list(RELEASES), help="default: all")
    parser.add_argument("--out", type=Path, default=ROOT / "models")
    options = parser.parse_args()
    if unknown := set(options.models) - set(RELEASES):
        parser.error(f"unknown model {unknown.pop()}; choose from {', '.join(RELEASES)}")
    for name in options.models:
        data, recipe = options.prepared / RELEASES[name]["train"], ROOT / "models" / f"{name}.toml"
        arguments = ["train", data, "--recipe", recipe, "--seed", "0", "-o", options.out / f"{name}.npz"]
        if code := subprocess.run([sys.executable, "-m", "segmenter", *arguments]).returncode:
            sys.exit(code)


if __name__ == "__main__":
    main()
