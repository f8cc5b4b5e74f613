"""Times gradfit against its speed targets. Groups: core, losses, tables, penalties, inference, import."""

import sys

from benchmarks import command
from benchmarks.startup import import_time
from benchmarks.targets import TARGETS

options = command.race_parser(__doc__, budget=0.4, timeout=20).parse_args()
sys.exit(command.run(options, TARGETS, {"import": import_time}))
