"""Real programs to profile. Each writes its input into the scratch directory."""

import re
from pathlib import Path

from .harness import Bench, Command

MPIRUN = ["mpirun.openmpi", "-np", "2"]

CXX_SOURCE = """
#include <bits/stdc++.h>
int main(int, char **argv)
{
	std::map<std::string, std::vector<int>> found;
	found[argv[0]].push_back(std::regex_search(argv[0], std::regex(argv[1])));
	return found.size();
}
"""

PYTHON_SOURCE = """
import ast, inspect, json, re, sys, time, zlib
source = inspect.getsource(inspect)
while time.process_time() < float(sys.argv[1]):
    words = sorted(re.findall(r"\\w+", ast.dump(ast.parse(source))))
    json.loads(zlib.decompress(zlib.compress(json.dumps(words).encode())))
"""


def lammps(bench: Bench, seconds: int) -> Command:
    melt = Path("/usr/share/lammps/examples/melt/in.melt").read_text()
    timed = re.sub(r"(?m)^run.*", f"timer timeout {seconds} every 100\nrun 100000000", melt)
    (bench.scratch / "in.melt").write_text(timed)
    return [*MPIRUN, "lmp", "-in", "in.melt", "-log", "none", "-screen", "none"]


def hpcc(bench: Bench, order: int = 0) -> Command:
    order = order or (500 if bench.quick else 1500)
    settings = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text()
    for name, value in {"Ns": order, "Ps": 1, "Qs": 2}.items():
        settings = re.sub(rf"(?m)^\d+(?=\s+{name}$)", str(value), settings)
    (bench.scratch / "hpccinf.txt").write_text(settings)
    return [*MPIRUN, "hpcc"]


def gxx(bench: Bench) -> Command:
    (bench.scratch / "regex.cpp").write_text(CXX_SOURCE)
    return ["g++", "-O0" if bench.quick else "-O2", "-c", "regex.cpp"]


def python(bench: Bench, seconds: int) -> Command:
    (bench.scratch / "parse.py").write_text(PYTHON_SOURCE)
    return ["/usr/bin/python3", "parse.py", str(seconds)]
