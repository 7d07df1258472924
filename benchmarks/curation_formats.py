"""Round trips of the real files, and peak memory when a file is ten times its usual size.

python benchmarks/curation_formats.py
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.formats.records import records
from curation import export

ROUND_TRIPS = {
    "coffe": ("function", "file", "mbpp", "openai_humaneval", "codeparrot/apps", "deepmind/code_contests"),
    "evalplus": ("humaneval-plus", "mbpp-plus"),
    "livecodebench": ("livecodebench",),
    "classeval": ("classeval",),
    "apps": ("apps",),
    "hub": ("apps", "classeval", "mbpp-plus"),
    "parquet": ("apps", "classeval", "function", "livecodebench", "mbpp-plus"),
}
ID_FIELDS = {"classeval": "task_id", "mbpp-plus": "task_id", "apps": "problem_id", "livecodebench": "question_id"}
IMPORT = """
import sys
from pathlib import Path
from coffe_core.formats import open_path
from coffe_core.formats.folder import write_tasks
write_tasks(Path(sys.argv[2]), open_path(Path(sys.argv[1])).tasks())
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
"""


def peak_megabytes(name, copies, scratch):
    path, field = load_dataset(name).path, ID_FIELDS[name]
    source = next(path.glob("t*.jsonl")) if path.is_dir() else path
    rows = [row for _, row in records(source)]
    lines = [json.dumps({**row, field: f"{row[field]}-{copy}"}) for copy in range(copies) for row in rows]
    file = scratch / f"{name}-{copies}"
    file.write_text(f"[{','.join(lines)}]" if source.suffix == ".json" else "\n".join(lines))
    return int(subprocess.check_output([sys.executable, "-c", IMPORT, file, scratch])) / 1024


def main():
    with tempfile.TemporaryDirectory() as scratch:
        for layout, names in ROUND_TRIPS.items():
            for name in names:
                source, out = load_dataset(name), Path(scratch, f"{layout}-{name.replace('/', '-')}")
                export(source, layout, out)
                same = list(source.tasks()) == list(load_dataset(out).tasks())
                print(f"{name} through {layout}: {'the same' if same else 'DIFFERENT'}", flush=True)
        for name in ID_FIELDS:
            usual, large = (peak_megabytes(name, copies, Path(scratch)) for copies in (1, 10))
            print(f"{name}: {usual:.0f} MB, and {large:.0f} MB at ten times the size", flush=True)


if __name__ == "__main__":
    main()
