"""An audit of a benchmark, as sections of a report."""

from typing import Any

from musicbench.errors import some
from musicbench.reports.sections import Section, estimate_cells

MOST_NAMED = 12


def audit_sections(audit: Any) -> list[Section]:
    caveats = [name for name in ("synthetic", "partial") if getattr(audit, name)]
    title = audit.benchmark + (f" ({', '.join(caveats)})" if caveats else "")
    sizes = ", ".join(f"{count} {split}" for split, count in audit.items.items())
    shared = [
        {
            "splits": pair,
            f"{audit.group_unit}s in both": len(names),
            "names": some(names, MOST_NAMED),
        }
        for pair, names in audit.shared_groups.items()
        if names
    ]
    sharing = (
        f"{audit.familiar_items} of {audit.items['test']} test items have their "
        f"{audit.group_unit} in training."
    )
    missing = [
        f"Missing from {split}: {some(names, MOST_NAMED)}."
        for split, names in audit.missing_classes.items()
        if names
    ]
    baselines = [
        {"hearing nothing, and answering": about} | estimate_cells(metrics)
        for about, metrics in audit.baselines.items()
    ]
    return [
        Section(title, f"Items: {sizes}. {sharing}", shared),
        _repeats(audit),
        Section("", " ".join(missing) or "No split lacks a class.", []),
        Section("", "", baselines),
    ]


def _repeats(audit: Any) -> Section:
    crossing = sum(each.crosses_splits for each in audit.repeats)
    text = f"Recordings that occur more than once: {len(audit.repeats)}; across splits: {crossing}."
    if audit.unheard == sum(audit.items.values()):
        text = "There is no audio to search for repeated recordings."
    elif audit.unheard:
        text += f" {audit.unheard} items had no readable audio."
    if audit.identical_only:
        text += " Among so many tracks, only identical files were looked for."
    if len(audit.repeats) > MOST_NAMED:
        text += f" The first {MOST_NAMED} follow, and --json lists all."
    rows = [
        {
            "one recording": some(f"{track} ({split})" for track, split in each.tracks.items()),
            "files": "identical" if each.identical else "differ",
            "across splits": "yes" if each.crosses_splits else "no",
        }
        for each in audit.repeats[:MOST_NAMED]
    ]
    return Section("", text, rows)
