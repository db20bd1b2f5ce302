"""Ways to look for bugs. Each yields the CPU seconds so far and the text of a reduced case."""

import os
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def tree_seconds(pid):
    """The CPU time of a process and of its descendants, living or reaped."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return 0
    own = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(tree_seconds, " ".join(lists).split()))


def new_cases(folder, seen):
    for path in sorted(set(folder.glob("*.ll")) - set(folder.glob("unreduced-*"))):
        try:
            case = path.read_text()
        except FileNotFoundError:
            continue
        # A case is rewritten when its count changes.
        module = re.sub(r"(?m)^;.*\n", "", case)
        if module not in seen:
            seen.add(module)
            yield case


def fuzz(campaign, args, folder, extra=()):
    out = folder / "cases"
    command = [args.miscomp, "fuzz", *campaign.subject(), "--target", campaign.target(folder), *extra]
    command += ["--seed", str(args.seed), "--jobs", "1", "--time", "86400", "--out", str(out)]
    with open(folder / "log", "w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            seen, seconds = set(), 0
            while seconds < args.seconds and process.poll() is None:
                time.sleep(0.2)
                cases = list(new_cases(out, seen))
                seconds = max(seconds, tree_seconds(process.pid))
                # Judging is not the campaign's time.
                process.send_signal(signal.SIGSTOP)
                yield from ((seconds, case) for case in cases if seconds <= args.seconds)
                process.send_signal(signal.SIGCONT)
        finally:
            process.send_signal(signal.SIGCONT)
            process.send_signal(signal.SIGINT)
    if process.returncode == 2:
        raise SystemExit((folder / "log").read_text())


def mutate(campaign, args, folder):
    return fuzz(campaign, args, folder, ["--from", str(args.tests)])


def reaped_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def feed_check(write, batch, campaign, args, folder):
    """Gives `miscomp check` the programs that `write` puts in files, `batch` at a time."""
    programs, out = folder / "programs", folder / "cases"
    programs.mkdir(exist_ok=True)
    check = [args.miscomp, "check", *campaign.subject(), "--target", campaign.target(folder)]
    seen, seconds, seed = set(), 0, args.seed * 1_000_000
    while seconds < args.seconds:
        start = reaped_seconds()
        for number in range(batch):
            write(seed := seed + 1, campaign, programs / f"{number}.ll")
        subprocess.run([*check, "--jobs", "1", "--out", str(out), str(programs)], **QUIET)
        seconds += reaped_seconds() - start
        yield from ((seconds, case) for case in new_cases(out, seen))


def write_csmith(seed, campaign, path):
    """A small csmith program, in memory form for odd seeds and in SSA form for even ones."""
    source = subprocess.run(["csmith", "--seed", str(seed), "--max-funcs", "3"], cwd=path.parent, capture_output=True).stdout
    clang = ["clang-22", "-xc", "-", "-w", "-I/usr/include/csmith", "-O0", "-Xclang", "-disable-O0-optnone", "-S", "-emit-llvm", "-o-"]
    module = subprocess.run(clang, input=source, capture_output=True).stdout
    if seed % 2 == 0 and campaign.passes not in ("sroa", "mem2reg"):
        module = subprocess.run(["opt-22", "-S", "-passes=sroa"], input=module, capture_output=True).stdout
    path.write_bytes(module)


def write_stress(seed, campaign, path):
    subprocess.run([f"llvm-stress-{campaign.release}", f"-seed={seed}", "-size=100", "-o", path], **QUIET)


HUNTERS = {
    "generate": fuzz,
    "mutate": mutate,
    "csmith": lambda *job: feed_check(write_csmith, 4, *job),
    "llvm-stress": lambda *job: feed_check(write_stress, 20, *job),
}
