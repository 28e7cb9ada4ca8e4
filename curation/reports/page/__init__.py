"""`reports/<v>/index.html`: one file that works offline, for a reader who has never heard of MRR."""

from collections.abc import Sequence

from markupsafe import Markup

from curation.benchmark import FrozenBenchmark
from curation.core.resources import resource
from curation.core.templates import template
from curation.health.assessment import Assessment
from curation.reports import units
from curation.reports.page.charts import cost_charts, recall_chart, risk_chart
from curation.reports.page.conclusion import headline, pick, systems_of
from curation.reports.page.entries import entries_of
from curation.reports.page.sample_data import sample_data
from curation.reports.page.sections import breakdowns_of, hits, sections_of, unfiltered_mrr
from curation.reports.tables import (
    dates_table,
    faults_table,
    judged_tables,
    precision_tables,
    shortcut_tables,
    skew_table,
)
from curation.scoring.rules import protocols
from curation.scoring.slices import proven_ids

_FOLDER = "reports/page"


def report_page(
    title: str, benchmark: FrozenBenchmark, assessment: Assessment, cautions: Sequence[str]
) -> str:
    samples = benchmark.samples
    entries = entries_of([*assessment.runs.values(), *assessment.controls])
    label_of = {
        stem: entry.label for stem, run in assessment.runs.items() for entry in entries if entry.run is run
    }
    fair_runs = {label_of[stem]: run for stem, run in assessment.fair_runs.items() if stem in label_of}
    sections = sections_of(entries, fair_runs, benchmark.hard.ids, proven_ids(samples))
    health = assessment.health
    return template(_FOLDER, "page.html").render(
        title=f"{title} {benchmark.frozen.version.name}",
        sample_count=len(samples),
        repos=sorted({sample.repo for sample in samples}),
        tasks=sorted({sample.task.name for sample in samples}),
        cautions=cautions,
        protocol=protocols()[health.protocol],
        entries=entries,
        entry_of={entry.label: entry for entry in entries},
        sections=sections,
        headline=headline,
        pick=pick,
        systems_of=systems_of,
        hits=hits,
        unfiltered_mrr=unfiltered_mrr,
        cost_charts=cost_charts,
        recall_chart=recall_chart,
        risk=risk_chart(entries),
        breakdowns=breakdowns_of(entries, samples, benchmark.corpus.profile),
        health=[
            *judged_tables(health),
            *shortcut_tables(health),
            *precision_tables(health),
            skew_table(health),
            faults_table(health),
            dates_table(health),
        ],
        findings=health.findings,
        not_computed=health.not_computed,
        data=sample_data(samples, entries, benchmark.tags, benchmark.hard.ids),
        units=units,
        style=_own_code("page.css"),
        script=_own_code("page.js"),
    )


def _own_code(name: str) -> Markup:
    return Markup(resource(_FOLDER, name).read_text(encoding="utf-8"))
