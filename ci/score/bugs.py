"""The known bugs, and whether a reduced case is one of them."""

import json
import re
import subprocess
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

CAUSES = tomllib.loads((Path(__file__).parent / "causes.toml").read_text())

# Triples of the built-in targets, by their first word. A file without one runs on x86_64.
BUILT_IN = {"x86_64": "x86_64", "amdgcn": "amdgcn", "nvptx64": "nvptx64", "powerpc64": "ppc64", "i686": "i686"}

# Whether every bad release fails a case. An older one may not, if it transforms less than the
# release that the case was reduced on.
EXACT, PARTIAL = " ", "*"

# Passes that LLVM 17 renamed.
RENAMED = {"flattencfg": "flatten-cfg", "lowerswitch": "lower-switch"}


@dataclass(frozen=True, order=True)
class Campaign:
    """All that a hunter is told."""

    passes: str
    release: int
    triple: str  # or the name of a built-in target
    datalayout: str
    cpu: str
    strict: bool

    def subject(self, release=None):
        release = release or self.release
        passes = RENAMED.get(self.passes, self.passes) if release >= 17 else self.passes
        cpu = ["--cpu", self.cpu] if self.cpu else []
        return ["--llvm", str(release), "--passes", passes, *cpu, *["--strict"] * self.strict]

    def target(self, folder):
        """The argument of --target: a built-in one, or a description that is written to `folder`."""
        if self.triple in BUILT_IN.values():
            return self.triple
        spaces = sorted({0, *map(int, re.findall(r"-p(\d+):", self.datalayout))})
        text = f'name = "custom"\ntriple = "{self.triple}"\ndatalayout = "{self.datalayout or "e-i64:64-n32:64"}"\n'
        for space in spaces:
            text += f'[[space]]\nnumber = {space}\nrole = "{"global" if space else "flat"}"\nstore = "memory"\n'
        (folder / "target.toml").write_text(text)
        return str(folder / "target.toml")


@dataclass
class Bug:
    name: str
    campaign: Campaign
    is_miscompile: bool
    bad: list
    good: list


def read_bugs(folder):
    """The bugs below `folder`. Each is hunted on the newest release that has it."""
    for path in sorted(folder.rglob("case.toml")):
        case = tomllib.loads(path.read_text())
        if "needs" not in case:
            continue
        source = (path.parent / "before.ll").read_text()
        quoted = lambda key: next(iter(re.findall(key + r' ?= ?"([^"]*)"', source)), "")
        triple, datalayout = quoted("target triple") or "x86_64", quoted("target datalayout")
        if name := BUILT_IN.get(triple.split("-")[0]):
            triple, datalayout = name, ""
        cpu, strict = quoted('"target-cpu"'), case.get("strict", False)
        campaign = Campaign(case["passes"], max(case["bad"]), triple, datalayout, cpu, strict)
        yield Bug(path.parent.name, campaign, case["kind"] == "miscompile", case["bad"], case["good"])


def sections(case):
    """The module of a case file, its datalayout, the subject's output, and what the comments say."""
    lines = case.splitlines()
    return {
        "before": "\n".join(line for line in lines if not line.startswith((";", "target "))),
        "layout": "\n".join(line for line in lines if line.startswith("target datalayout")),
        "after": "\n".join(line[2:] for line in lines if line.startswith(";|") and "target " not in line),
        "says": "\n".join(line for line in lines if line.startswith(";") and not line.startswith(";|")),
    }


def has_cause(bug, case):
    """Whether the case shows the marks in causes.toml. A bug that has none there needs none."""
    text = sections(case)
    return all(
        bool(re.search(pattern.removeprefix("!"), text[section], re.S)) != pattern.startswith("!")
        for section in text
        for pattern in CAUSES.get(bug.name, {}).get(section, [])
    )


class Judge:
    def __init__(self, miscomp):
        self.miscomp = miscomp

    def credit(self, bug, case):
        """EXACT, PARTIAL or None. The case must have the bug's cause, and fail no good release."""
        if not has_cause(bug, case):
            return None
        with tempfile.NamedTemporaryFile("w", suffix=".ll") as file:
            file.write(case)
            file.flush()
            fails = lambda release: self.fails(bug, release, file.name)
            if not fails(bug.campaign.release) or any(map(fails, bug.good)):
                return None
            return EXACT if all(map(fails, bug.bad)) else PARTIAL

    def fails(self, bug, release, path):
        """Whether `release` fails the file in the bug's way."""
        with tempfile.TemporaryDirectory() as out:
            command = [self.miscomp, "check", *bug.campaign.subject(release), "--format", "json", "--out", out]
            # Only the case's own input, since a search could meet another bug.
            command += ["--inputs", "1", "--no-reduce", path]
            run = subprocess.run(command, capture_output=True, text=True)
        if run.returncode != 1:
            return False
        kinds = [finding["kind"] for finding in json.loads(run.stdout)["findings"]]
        either = CAUSES.get(bug.name, {}).get("also_crashes", False)
        return any(either or (kind == "miscompile") == bug.is_miscompile for kind in kinds)
