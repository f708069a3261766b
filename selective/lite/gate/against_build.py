"""Whether inputs will run on a finished build of the lite interpreter."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from selective.builds.folder import BuildFolder
from selective.builds.input_dtypes import sample_advice
from selective.builds.tolerance import tolerance_for
from selective.catalog.facts import BUILT_IN, INTERPRETER, Catalog
from selective.core.errors import InputError, first_few
from selective.core.inputs import Source
from selective.core.model import Model
from selective.core.plan import Plan
from selective.core.project import SAFE, TYPED
from selective.core.runtimes import LITE
from selective.core.samples import unrecorded
from selective.gate.lock import LIST, Needs, Subject, lacking
from selective.gate.report import Failure, Report
from selective.lite.building.objects.own_sources import NO_UPGRADERS, OLDER_CALLS
from selective.lite.findings.corrections import missing_corrections
from selective.lite.gate.needs import Wanted, as_needs
from selective.lite.gate.samples import Outcome, run_samples
from selective.lite.gate.typed import assumptions, beyond_the_build, known_inputs
from selective.lite.gate.whole import keeps_whole
from selective.lite.resolve.parts import UPGRADERS
from selective.lite.resolve.recorded import resolution_of
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.upgraders import older_calls_of, upgraders_of
from selective.read.samples import Call, calls_of, with_later

_REBUILD = "Build the runtime again with it among the inputs."


def offer_of(held: Resolution, catalog: Catalog) -> Needs:
    """A model can call any operator that is registered, whether or not it was a root."""
    known = catalog.operators
    built_in = {name for name, facts in known.items() if BUILT_IN in facts.kernels}
    # The interpreter's own version of an operator is registered only for a root.
    inner = {n for n in held.operators if n not in known or INTERPRETER not in known[n].kernels}
    return replace(as_needs(held), roots=held.roots | built_in | inner)


def _remedy(source: Source, model: Model) -> str:
    for call in with_later(calls_of(source)):
        if advice := sample_advice(model, call.dtypes):
            return f"{call.label}: {advice} Build again only if the model does take that dtype."
    return _REBUILD


class BuildCheck:
    def __init__(self, build: BuildFolder, studied: Wanted, report: Report) -> None:
        manifest = build.manifest
        self._folder, self._manifest, self._report = build.path, manifest, report
        self._studied, self._catalog = studied, studied.release.catalog
        self.held = resolution_of(manifest)
        self._build = build
        self._is_safe = manifest.mode == SAFE
        self._is_verified = manifest.verified

    def run(self, refused: Collection[str]) -> None:
        """`refused` are the inputs that no build can run."""
        if (runtime := self._manifest.runtime) != LITE:
            hint = "Give a build of the runtime that the inputs are for."
            raise InputError(f"is a build of {runtime}", where=str(self._folder), hint=hint)
        if (version := self._manifest.pytorch_version) != self._catalog.version:
            self._report.warnings.append(
                f"{self._folder} is PyTorch {version}, and what operators call is known only for"
                f" {self._catalog.version}"
            )
        else:
            made, files = self._manifest.corrections, self._manifest.compiled_files
            faults = missing_corrections(self.held, made, files, self._studied.release, "")
            if names := [each.subject for each in faults]:
                self._report.warnings.append(
                    f"{self._folder} lacks the corrections {first_few(names)}, so some inputs"
                    " give wrong answers. `selective audit` of it says which"
                )
        if self._manifest.rig:
            self._report.warnings.append(f"{self._folder} is a rig's build, and cannot be shipped")
        offer = offer_of(self.held, self._catalog)
        sources = self._studied.study.inputs.sources
        for source, subject in zip(sources, self._studied.subjects, strict=True):
            subject = self._with_upgraders(source, subject)
            if missing := lacking(subject, offer, has_all_kernels=self.held.keeps_all_dtypes):
                self._fail("build", subject, f"needs what {self._folder} does not have", missing)
            elif source.name in refused:
                continue
            elif source.model and (missing := self._unserved(source.model)):
                message = f"is from an older PyTorch, and {self._folder} lacks the old meaning of"
                self._fail("build", subject, message, missing)
            elif source.model and (missing := self._beyond_typed(source)):
                message = f"needs what {self._folder} does not have"
                self._fail("build", subject, message, missing, _remedy(source, source.model))
            elif source.model:
                self._check_model(source, source.model, subject)
            elif subject.needs.kind == LIST and not self._keeps_whole(subject.needs.roots):
                message = f"{self._folder} keeps its operators only as far as they were traced"
                self._fail("unproven", subject, message)
            else:
                self._report.passes.append((subject.name, f"{self._folder} has all that it lists"))

    def _with_upgraders(self, source: Source, subject: Subject) -> Subject:
        """An inner operator can be called, but only a root brings its upgrader.

        Builds from before they were optional have the upgraders, and do not list them.
        """
        are_left_out = NO_UPGRADERS in self._manifest.compiled_files
        if not (
            are_left_out and source.model and upgraders_of(source.model, self._studied.release)
        ):
            return subject
        needs = replace(subject.needs, parts=subject.needs.parts | {UPGRADERS})
        return replace(subject, needs=needs)

    def _unserved(self, model: Model) -> list[str]:
        """By a build from before its loader knew of old calls."""
        if OLDER_CALLS in self._manifest.compiled_files:
            return []
        return sorted(older_calls_of(model, self._studied.release))

    def _beyond_typed(self, source: Source) -> list[str]:
        if self._manifest.mode != TYPED:
            return []
        study, release = self._studied.study, self._studied.release
        inputs = replace(study.inputs, sources=(source,))
        models = self._manifest.models.items()
        recorded = {name: (m.fingerprint, m.typed.as_profile()) for name, m in models if m.typed}
        self._report.warnings += assumptions(inputs, recorded, str(self._folder))
        as_built = Plan(
            mode=TYPED,
            optimize=study.plan.optimize,
            backends=self.held.backends,
            trusts_custom=True,
            known_inputs=known_inputs(inputs, recorded),
        )
        kept = replace(study, inputs=inputs, plan=as_built).kept
        if profile := kept.demand.profiles.get(source.name):
            return beyond_the_build(kept.resolution, profile, self.held, release)
        roots = kept.demand.all_needs.roots
        is_whole = not self.held.cuts and self._keeps_whole(roots)
        return [] if is_whole else [f"every dtype and path of {first_few(sorted(roots))}"]

    def _check_model(self, source: Source, model: Model, subject: Subject) -> None:
        calls = calls_of(source)
        samples = {call.key for call in with_later(calls) if call.key}
        same = [e for e in self._manifest.models.values() if subject.needs.has_graph_of(e)]
        traced = {sample.key for each in same for sample in each.samples}
        tolerance = tolerance_for(source, self._studied.study.inputs.project)
        outcome = run_samples(self._build, model, calls, tolerance, same)
        if not self._has_run_well(subject, outcome):
            return
        obstacle = outcome.no_machine
        has_run = bool(samples) and obstacle is None
        is_proven = (
            bool(same) and self._is_verified and not (traced and unrecorded(samples, traced))
        )
        is_static = self._manifest.mode in (SAFE, TYPED)
        if is_static or is_proven:
            why = "has all that it needs" if is_static else "was traced with it"
            ran = ", and runs its samples" * has_run
            self._report.passes.append((subject.name, f"{self._folder} {why}{ran}"))
        elif not has_run:
            self._fail_unproven(subject, bool(same), obstacle if samples else None)
        elif not same and (untried := self._untried_methods(model, calls)):
            message = f"{self._folder} was traced with other graphs, and no sample runs "
            hint = "List a sample of each method in selective.yaml, or build with this model."
            self._fail("unproven", subject, message + first_few(untried), hint=hint)
        else:
            self._report.passes.append((subject.name, f"its samples run on {self._folder}"))

    def _has_run_well(self, subject: Subject, outcome: Outcome) -> bool:
        name, folder = subject.name, self._folder
        if outcome.no_machine:
            self._report.warnings.append(f"{name} was not run on {folder}: {outcome.no_machine}")
        if outcome.problems:
            self._fail("build", subject, f"fails on {folder}", outcome.problems)
        if outcome.mismatches:
            hint = "If the model is meant to give these outputs, save its samples again."
            if outcome.has_old_samples:
                hint = f"Its weights are new, and its samples are not. {hint}"
            message = f"gives other outputs on {folder}"
            self._fail("build", subject, message, outcome.mismatches, hint)
        if outcome.broken:
            hint = "Keep the whole build folder, with bin/, or build it again."
            self._fail("unproven", subject, f"it could not be run: {outcome.broken}", hint=hint)
        return not (outcome.problems or outcome.mismatches or outcome.broken)

    def _untried_methods(self, model: Model, calls: Sequence[Call]) -> list[str]:
        tried = {call.method for call in with_later(calls)}
        tried |= {getter for _, getter in model.bundled_inputs}
        return sorted(
            method.name
            for method in model.methods
            if method.is_callable and method.name not in tried
            if not self._keeps_whole(method.operators)
        )

    def _keeps_whole(self, roots: Collection[str]) -> bool:
        return self._is_safe or keeps_whole(self.held, roots, self._studied.release)

    def _fail_unproven(self, subject: Subject, is_known: bool, obstacle: str | None) -> None:
        doubt = "was traced with other graphs"
        if is_known:
            doubt = "was traced with other samples" if self._is_verified else "was never verified"
        if obstacle:
            message = f"{self._folder} {doubt}, and cannot be run here: {obstacle}"
            hint = "Check on a machine that can run the target, or build with --mode safe."
        else:
            message = f"{self._folder} {doubt}, and this model has no sample to run on it"
            hint = "Save a sample as NAME.npz beside NAME.ptl, or build with --mode safe."
        self._fail("unproven", subject, message, hint=hint)

    def _fail(
        self,
        kind: str,
        subject: Subject,
        message: str,
        details: Sequence[str] = (),
        hint: str = _REBUILD,
    ) -> None:
        failure = Failure(kind, subject.name, message, tuple(details), hint, subject.file)
        self._report.failures.append(failure)
