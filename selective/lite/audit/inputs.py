"""The report on models and operator files, before anything is built."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from selective.audit.findings import with_chains
from selective.audit.report import AllOverloads, Input, Report
from selective.catalog.facts import Catalog
from selective.catalog.release import Release
from selective.core.compiled import advice_to_compile
from selective.core.errors import first_few
from selective.core.inputs import Inputs, Source
from selective.core.profile import grouped
from selective.core.project import SAFE, TRACED, TYPED
from selective.core.runtimes import LITE
from selective.core.weights import file_bytes, weight_sizes
from selective.lite.audit.entries import Weighing, describe
from selective.lite.audit.selection import LiteSelection, cuts_of, methods_of, tuning_entries
from selective.lite.findings import findings
from selective.lite.findings.corrections import uncorrected_faults
from selective.lite.resolve.demand import Demand
from selective.lite.resolve.keep import Kept, what_is_kept
from selective.lite.resolve.study import Study, will_trace
from selective.lite.resolve.tuning import tunings_of
from selective.lite.sizes.estimate import estimate_shares


def audit_inputs(study: Study, *, source_lines: bool = True) -> Report:
    """A traced file stands as it is, unless the mode is safe. The rest get their closure."""
    inputs, release, kept = study.inputs, study.release, study.kept
    project, mode = inputs.project, study.plan.mode
    selection, closed = _selection(kept, release, mode), list(kept.demand.needs)
    shares = estimate_shares(selection.resolution, release)

    sampled = [each.name for each in inputs.sources if will_trace(mode, [each])]
    is_typed = bool(kept.demand.profiles)
    is_safe = len(closed) == len(inputs.sources)
    basis = "Estimated without building, for "
    if is_typed:
        basis += "a build in typed mode, which keeps every path for the dtypes of the inputs."
    elif is_safe:
        basis += "a build in safe mode, which keeps every path and dtype."
    else:
        basis += "the traced files as they stand"
        basis += f", and every path and dtype of {first_few(closed)}." if closed else "."
    weighing = Weighing(shares, sum(share.size for share in shares), basis)
    entries, sizes = describe(selection, weighing, source_lines=source_lines)
    found = with_chains(findings(study), entries)

    notes = list(kept.demand.notes if mode == TYPED else ())
    if sampled:
        notes.append(
            f"Nothing is traced before a build. With the samples of {first_few(sampled)},"
            " `selective build` will keep less: audit its folder."
        )
    if project and project.custom_sources:
        notes.append("What the custom sources call and weigh is known only after a build.")
    for source in (each for each in inputs.sources if each.model and not each.model.compiled):
        notes += advice_to_compile(source.name, source.selection.operators)
    notes += uncorrected_faults(kept.resolution, release)
    return Report(
        runtime=LITE,
        version=release.version,
        mode=TYPED if is_typed else SAFE if is_safe else TRACED,
        optimize=kept.resolution.optimize,
        inputs=tuple(_input(source, kept.demand) for source in inputs.sources),
        cuts=cuts_of(kept.resolution, release),
        tunings=tuning_entries(tunings_of(kept.resolution, release), kept.resolution, release),
        entries=entries,
        all_overloads=tuple(_all_overloads(inputs, release.catalog)),
        findings=tuple(sorted(found, key=lambda finding: finding.severity)),
        notes=tuple(notes),
        sizes=sizes,
    )


def _input(source: Source, demand: Demand) -> Input:
    profile, model = demand.profiles.get(source.name), source.model
    return Input(
        source.name,
        input_dtypes=grouped(profile.inputs if profile else ()),
        left_out_methods=tuple(sorted(each.name for each in (model.left_out if model else ()))),
        size=file_bytes([model]) if model else None,
        weights=weight_sizes(model) if model else (),
    )


def _selection(kept: Kept, release: Release, mode: str) -> LiteSelection:
    demand = kept.demand

    def alone(name: str) -> Kept:
        return what_is_kept(demand.only(name), release, mode) if demand.sources[1:] else kept

    models = {source.name: source.model for source in demand.sources if source.model}
    return LiteSelection(
        release=release,
        resolution=kept.resolution,
        needs={source.name: alone(source.name).resolution for source in demand.sources},
        methods={name: methods_of(model) for name, model in models.items()},
        models=models,
        edges=demand.edges,
    )


def _all_overloads(inputs: Inputs, catalog: Catalog) -> Iterator[AllOverloads]:
    families: defaultdict[str, list[str]] = defaultdict(list)
    for name in sorted(catalog.operators):
        families[name.partition(".")[0]].append(name)
    for source in inputs.sources:
        for name, operator in source.selection.operators.items():
            family = families.get(name, [name])
            if family != [name] and (operator.include_all_overloads or name not in family):
                yield AllOverloads(source.name, name, tuple(family))
