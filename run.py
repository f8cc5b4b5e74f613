"""Builds gradfit into .venv if its sources have changed, and then runs something there.

python run.py fit DATA FORMULA ...   the gradfit command
python run.py test [PYTEST ARGS]     the tests
python run.py python ...             the environment's Python
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = Path(os.environ.get("GRADFIT_VENV", ROOT / ".venv"))
PROGRAMS = ENVIRONMENT / "bin"


def source_digest() -> str:
    digest = hashlib.sha256()
    files = [ROOT / "CMakeLists.txt", ROOT / "pyproject.toml", *ROOT.glob("cpp/**/*.?pp")]
    for path in sorted([*files, *ROOT.glob("python/**/*.py"), *ROOT.glob("python/**/*.pyi")]):
        digest.update(bytes(path.relative_to(ROOT)) + path.read_bytes())
    return digest.hexdigest()


def pip_install(*arguments: str) -> None:
    command = [str(PROGRAMS / "python"), "-m", "pip", "install", "--quiet", *arguments]
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode != 0:
        sys.exit("The installation failed; see the messages above.")


def prepare(testing: bool) -> None:
    if not (PROGRAMS / "pip").exists():
        venv.create(ENVIRONMENT, with_pip=True)
    digest = source_digest()
    steps = {"package": [".[cli]", "--config-settings", f"build-dir={ENVIRONMENT / 'build'}"]}
    if testing:
        steps["tests"] = ["gradfit[all]", "--group", "test"]
    for name, arguments in steps.items():
        stamp = ENVIRONMENT / f"{name}.digest"
        if not stamp.exists() or stamp.read_text() != digest:
            print(f"Installing the {name} into {ENVIRONMENT} ...", file=sys.stderr)
            pip_install(*arguments)
            stamp.write_text(digest)


def main() -> None:
    if sys.version_info < (3, 15):  # noqa: UP036
        sys.exit("gradfit needs Python 3.15 or later.")
    first, *rest = sys.argv[1:] or ["--help"]
    prepare(testing=first == "test")
    if first == "test":
        os.chdir(ROOT)
        command = ["python", "-m", "pytest", *rest]
    else:
        command = [first, *rest] if first == "python" else ["gradfit", first, *rest]
    os.execv(PROGRAMS / command[0], [str(PROGRAMS / command[0]), *command[1:]])


main()
