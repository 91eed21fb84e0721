"""Runs the mutants that `cargo mutants --list --json` gives on standard input, and prints those that no suite catches.

A build for each mutant would take days. So each function gets a copy of its body for each of its mutants, the crate is
built once, and a variable chooses the copy that runs. Only a function that cannot hold two bodies is built for each.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path("tool-core/src/lib.rs")
SWITCH = """
fn is_mutant(number: usize) -> bool {
    static CHOSEN: std::sync::LazyLock<Option<usize>> =
        std::sync::LazyLock::new(|| std::env::var("TOOL_CORE_MUTANT").ok()?.parse().ok());
    *CHOSEN == Some(number)
}
"""
CARGO_TEST = ["cargo", "test", "--workspace", "--all-features"]


@dataclass(frozen=True)
class Mutant:
    number: int
    name: str
    file: Path
    #: Where its function's body begins in the file, and that body with the change made.
    body_at: int
    body: str
    #: A `const fn` cannot read the variable, and two bodies of an `impl Trait` function have different types.
    can_switch: bool

    @classmethod
    def read(cls, number: int, listed: dict[str, Any]) -> "Mutant":
        file = Path(listed["file"])
        text = file.read_text()
        lines = text.splitlines(keepends=True)

        def offsets(span: dict[str, dict[str, int]]) -> list[int]:
            return [sum(map(len, lines[: at["line"] - 1])) + at["column"] - 1 for at in (span["start"], span["end"])]

        start, end = offsets(listed["span"])
        changed = text[:start] + listed["replacement"] + text[end:]
        first, last = offsets(listed["function"]["span"]) if listed["function"] else (0, 0)
        # rustfmt ends a signature's last line with the brace.
        signature = re.search(r"^[^/\n]*\bfn .*?\{$", text[first:last], re.MULTILINE | re.DOTALL)
        if not signature or re.search(r"\bconst fn |->.*\bimpl ", signature[0], re.DOTALL):
            return cls(number, listed["name"], file, 0, changed, can_switch=False)
        body_at, body_end = first + signature.end(), last - 1 + len(changed) - len(text)
        return cls(number, listed["name"], file, body_at, changed[body_at:body_end], can_switch=True)


@contextmanager
def edited(texts: dict[Path, str]) -> Iterator[None]:
    originals = {file: file.read_text() for file in texts}
    try:
        for file, text in texts.items():
            file.write_text(text)
        yield
    finally:
        for file, text in originals.items():
            file.write_text(text)


def weave(mutants: list[Mutant]) -> tuple[dict[Path, str], dict[tuple[Path, int], Mutant]]:
    """The files with a copy for each mutant, and whose copy each of their lines is."""
    texts = {ROOT: ROOT.read_text() + SWITCH}
    owners: dict[tuple[Path, int], Mutant] = {}
    for file in {mutant.file for mutant in mutants}:
        original, woven, copied = file.read_text(), "", 0
        for mutant in sorted((it for it in mutants if it.file == file), key=lambda it: it.body_at):
            woven += original[copied : mutant.body_at] + "\n"
            copy = f"if crate::is_mutant({mutant.number}) {{ return {{{mutant.body}}}; }}"
            first_line = woven.count("\n") + 1
            owners |= {(file, first_line + line): mutant for line in range(copy.count("\n") + 1)}
            woven, copied = woven + copy, mutant.body_at
        texts[file] = woven + original[copied:]
    return texts, owners


def errors() -> list[dict[str, Any]]:
    command = ["cargo", "check", "--quiet", "--package=tool-core", "--all-features", "--message-format=json"]
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    messages = (json.loads(line).get("message", {}) for line in output.splitlines())
    return [message for message in messages if message.get("level") == "error" and message["spans"]]


def without_unviable(mutants: list[Mutant]) -> list[Mutant]:
    """The compiler stops after each phase that fails, so this takes a few tries."""
    while True:
        texts, owners = weave(mutants)
        with edited(texts):
            found = errors()
        if not found:
            return mutants
        spans = (span for error in found for span in error["spans"] if span["is_primary"])
        unviable = {owners.get((Path(span["file_name"]), span["line_start"])) for span in spans} - {None}
        if not unviable:
            sys.exit(f"an error is in no mutant:\n{found[0]['rendered']}")
        mutants = [mutant for mutant in mutants if mutant not in unviable]


def build(suites: list[str]) -> bool:
    command = [*CARGO_TEST, "--no-run", *(f"--test={suite}" for suite in suites)]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def passes(suite: str, harness: list[str], seconds: float, mutant: int | None = None) -> bool:
    """It stops at the first test that fails. A suite that hangs has failed too."""
    # An unoptimised function takes room on the stack for all of its copies.
    variables = os.environ | {"TOOL_CORE_MUTANT": str(mutant), "RUST_MIN_STACK": str(64 << 20), "RUST_BACKTRACE": "0"}
    command = [*CARGO_TEST, f"--test={suite}", "--", *harness]
    with subprocess.Popen(
        command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, start_new_session=True
    ) as tests:

        def stop() -> None:
            with suppress(ProcessLookupError):
                os.killpg(tests.pid, signal.SIGKILL)

        alarm = threading.Timer(seconds, stop)
        alarm.start()
        try:
            has_failure = any(line.rstrip().endswith("... FAILED") for line in tests.stdout or [])
            return not has_failure and tests.wait() == 0
        finally:
            alarm.cancel()
            stop()


def time_limits(suites: list[str], harness: list[str]) -> dict[str, float]:
    """A suite that fails anyway would catch every mutant."""
    if not build(suites):
        sys.exit("with no mutant chosen, the suites do not build")
    limits = {}
    for suite in suites:
        start = time.monotonic()
        if not passes(suite, harness, 1800):
            sys.exit(f"with no mutant chosen, the suite `{suite}` fails")
        limits[suite] = 4 * (time.monotonic() - start) + 10
    return limits


def verdicts(mutants: list[Mutant], suites: list[str], harness: list[str]) -> Iterator[tuple[Mutant, str]]:
    def verdict(mutant: Mutant) -> str:
        for suite in suites:
            if not mutant.can_switch and not build([suite]):
                return "unviable" if errors() else "caught by the compiler"
            if not passes(suite, harness, limits[suite], mutant.number):
                return f"caught by {suite}"
        return "missed"

    switched = [mutant for mutant in mutants if mutant.can_switch]
    viable = without_unviable(switched)
    yield from ((mutant, "unviable") for mutant in switched if mutant not in viable)
    with edited(weave(viable)[0]):
        limits = time_limits(suites, harness)
        yield from ((mutant, verdict(mutant)) for mutant in viable)
    for mutant in mutants:
        if not mutant.can_switch:
            with edited({mutant.file: mutant.body}):
                yield mutant, verdict(mutant)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, required=True, help="what is settled in this file is not run again")
    parser.add_argument("--exclude", action="append", default=[], help="a pattern for a mutant's name")
    parser.add_argument("--harness", type=str.split, default=[], help="arguments for each suite")
    parser.add_argument("suites", nargs="+", help="the quickest first")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopped"))

    earlier = options.results.read_text().splitlines() if options.results.exists() else []
    settled = {line.split("\t")[1] for line in earlier if not line.startswith("missed")}
    listed = [it for it in json.load(sys.stdin) if not any(re.search(no, it["name"]) for no in options.exclude)]
    mutants = [Mutant.read(number, it) for number, it in enumerate(listed) if it["name"] not in settled]
    missed = 0
    with options.results.open("a", buffering=1) as results:
        for mutant, verdict in verdicts(mutants, options.suites, options.harness) if mutants else []:
            print(verdict, mutant.name, sep="\t", file=results)
            if verdict == "missed":
                missed += 1
                print("missed:", mutant.name, flush=True)
    print(f"{missed} of {len(listed)} mutants are missed; see {options.results}")
    sys.exit(missed > 0)


if __name__ == "__main__":
    main()
