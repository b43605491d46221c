"""The work of `report`: from a user's options and the material to a report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from moodwire.export.sheets import read_filled
from moodwire.producer.options import SourceOptions
from moodwire.reports.build import ReportPlan, make_report
from moodwire.reports.figures import About, Report
from moodwire.reports.material import Material
from moodwire.reports.wording import window_name
from moodwire.results import Results


def for_report(options: SourceOptions, by: str | None) -> SourceOptions:
    """The same options, with all that a report needs of a file's reader."""
    return replace(options, needs_dates=True, wanted_columns=(by,) if by else ())


def plan_report(by: str | None, every: str | None, audit: Sequence[str], options: SourceOptions) -> ReportPlan:
    """`audit` has the paths of filled-in sheets."""
    terms = [term for terms in options.track.values() for term in terms]
    return ReportPlan(by, every, options.tz, terms, read_filled(audit, options.label_map) if audit else None)


def report_on(material: Material, plan: ReportPlan) -> Report:
    about = About(
        material.name, window_name(material.written.since, material.written.until), model_name=material.model_name
    )

    def batches() -> Iterator[Results]:
        yield from material
        about.notes += material.notes()

    return make_report(
        batches(), about, replace(plan, ignore=[*plan.ignore, *material.terms], find_model=material.find_model)
    )
