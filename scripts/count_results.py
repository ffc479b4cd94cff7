#!/usr/bin/env python3
"""Add up JUnit XML files into one closing line."""

import sys
from xml.etree import ElementTree


def main() -> None:
    suites = [s for path in sys.argv[1:] for s in ElementTree.parse(path).iter("testsuite")]

    def total(*names: str) -> int:
        return sum(int(suite.get(name, "0")) for suite in suites for name in names)

    failed, skipped = total("failures", "errors"), total("skipped")
    print(f"{total('tests') - failed - skipped} passed, {failed} failed, {skipped} skipped")


if __name__ == "__main__":
    main()
