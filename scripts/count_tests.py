"""Sums the test cases in Meson's logs, and exits with 1 if any failed."""

import json
import re
import sys
from collections import Counter
from pathlib import Path

SUMMARY = re.compile(r"^test cases run: (\d+) passed, (\d+) failed, (\d+) skipped$", re.MULTILINE)


def count_program(result: str, output: str) -> Counter[str]:
    """One test program's cases. A program that states none counts as one."""
    summaries = SUMMARY.findall(output)
    if not summaries:
        return Counter([{"OK": "passed", "SKIP": "skipped"}.get(result, "failed")])
    passed, failed, skipped = map(int, summaries[-1])
    if result not in ("OK", "SKIP"):  # it can crash, hang or leak after its last case
        failed = max(failed, 1)
    return Counter(passed=passed, failed=failed, skipped=skipped)


def count_log(log: Path) -> Counter[str]:
    """A run's cases, whose skips it prints. A run that left no results counts as a failure."""
    counts: Counter[str] = Counter()
    for line in log.read_text().splitlines() if log.exists() else []:
        test = json.loads(line)
        output = f"{test.get('stdout', '')}\n{test.get('stderr', '')}"
        counts += count_program(test["result"], output)
        for reason in re.findall(r"^skipped: (.*)$", output, re.MULTILINE):
            print(f"{test['name'].split(' / ')[-1]} skipped {reason}")
    if not counts:
        print(f"no results in {log}")
        counts["failed"] = 1
    return counts


def main() -> int:
    total = sum((count_log(Path(log)) for log in sys.argv[1:]), Counter[str]())
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
