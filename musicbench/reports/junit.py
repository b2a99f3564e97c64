"""A verdict as JUnit XML, which CI systems show as test results."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from musicbench.reports.sections import figure, printable
from musicbench.results.gate import Verdict


def as_junit(verdict: Verdict) -> str:
    failures = sum(not finding.passed for finding in verdict.findings)
    counts = {"tests": str(len(verdict.findings)), "failures": str(failures), "errors": "0"}
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name="musicbench check")
    for each in verdict.findings:
        case = SubElement(suite, "testcase", classname=each.benchmark, name=printable(each.metric))
        numbers = {
            "baseline": each.baseline,
            "new": each.new,
            "smallest detectable drop": each.smallest_detectable_drop,
        }
        lines = [f"{name}: {figure(value)}" for name, value in numbers.items() if value is not None]
        if not each.passed:
            SubElement(case, "failure", message=printable(each.reason)).text = "\n".join(lines)
        SubElement(case, "system-out").text = "\n".join(
            [printable(each.reason), *lines, *each.notes]
        )
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'
