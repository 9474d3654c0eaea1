"""Builds the app as one file. Started by tools/package-app, which installs what it needs."""

import argparse
import importlib
import shutil
import subprocess
import sys
from pathlib import Path

from common import BUILD, CHECKOUT

parser = argparse.ArgumentParser(prog="tools/package-app", description="Builds the app as one file.")
parser.add_argument("system", nargs="?", choices=("linux", "windows"), default="linux")
parser.add_argument("--fast", action="store_true", help="compress less")
parser.add_argument("-o", "--output", type=Path, default=CHECKOUT / "dist", metavar="FOLDER")
options = parser.parse_args()

work = BUILD / options.system
shutil.rmtree(work, ignore_errors=True)
work.mkdir(parents=True)
options.output.mkdir(parents=True, exist_ok=True)
try:
    app = importlib.import_module(options.system).build(work, options.output.resolve(), options.fast)
except subprocess.CalledProcessError as error:
    sys.exit(f"The build failed: {error}\n{error.stdout}")
print(f"{app} ({app.stat().st_size / 1e6:.0f} MB)")
