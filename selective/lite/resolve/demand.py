"""What the inputs ask of a runtime, as far as the runtime has it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from selective.catalog.facts import Catalog
from selective.catalog.release import Release
from selective.core.backends import BACKENDS
from selective.core.builder import SelectiveBuilder
from selective.core.errors import first_few
from selective.core.inputs import Inputs, Source
from selective.core.instructions import INSTRUCTIONS
from selective.core.plan import ExtraEdges, Plan
from selective.core.profile import Profile, combined
from selective.core.project import SAFE, TYPED
from selective.core.reasons import Reason
from selective.lite.resolve.closure import close_operators, with_required_classes
from selective.lite.resolve.names import expand_overloads, is_pytorchs
from selective.lite.resolve.parts import (
    FUNCTIONALIZATION,
    needed_parts,
    require_known_parts,
    with_functional_edges,
    with_part_edges,
)
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.typed.flow import ModelFlows
from selective.lite.resolve.typed.profile import profile_model, require_known_cuts
from selective.lite.resolve.upgraders import upgrader_calls
from selective.read.lists.op_deps import ALWAYS


@dataclass(frozen=True)
class Demand:
    needs: Mapping[str, Resolution]
    """For each input that takes a closure or a trace: its roots, and what loading it calls."""
    traced_files: Mapping[str, Resolution] = field(default_factory=dict)
    """What each of the other inputs lists. It stands as it is."""
    edges: ExtraEdges = field(default_factory=dict)
    sources: tuple[Source, ...] = ()
    """Empty if it was read back from a lock or a build."""
    notes: tuple[str, ...] = ()
    profiles: Mapping[str, Profile] = field(default_factory=dict)
    """In typed mode, of each model whose code could be followed. The rest need every dtype."""
    flows: Mapping[str, ModelFlows] = field(default_factory=dict, compare=False)
    """Of each model among the sources."""

    @cached_property
    def all_needs(self) -> Resolution:
        return union(self.needs.values())

    @cached_property
    def given(self) -> Resolution:
        return union(self.traced_files.values())

    @cached_property
    def asked(self) -> Resolution:
        """What every mode keeps."""
        return self.all_needs | self.given

    @cached_property
    def profile(self) -> Profile:
        """An input without a profile may do anything, so beside one nothing can be cut."""
        whole = combined(self.profiles.values())
        is_complete = len(self.profiles) == len(self.needs) + len(self.traced_files)
        return whole if is_complete else replace(whole, cuts=frozenset())

    def only(self, name: str) -> Demand:
        """One input's share."""
        return Demand(
            {name: self.needs[name]} if name in self.needs else {},
            {name: self.traced_files[name]} if name in self.traced_files else {},
            self.edges,
            tuple(source for source in self.sources if source.name == name),
            profiles={name: self.profiles[name]} if name in self.profiles else {},
            flows=self.flows,
        )


def union(resolutions: Iterable[Resolution]) -> Resolution:
    total = Resolution()
    for each in resolutions:
        total |= each
    return total


def find_demand(
    inputs: Inputs, release: Release, plan: Plan, flows: Mapping[str, ModelFlows]
) -> Demand:
    """What the runtime cannot provide is left out. `findings` is what refuses it."""
    catalog, recipe, project = release.catalog, release.recipe, inputs.project
    parts = {*plan.parts, *(project.parts if project else ())}
    require_known_parts(parts, recipe)
    edges = _exact_edges(plan.op_deps, catalog) if plan.op_deps else {}
    always = Resolution(operators=dict.fromkeys(edges.get(ALWAYS, ()), Reason("edge")))
    backends = frozenset(BACKENDS if plan.backends is None else plan.backends)
    needs, traced_files, notes = {}, {}, []
    for source in inputs.sources:
        need, remarks = _provided(source, release, has_custom_code(inputs, plan))
        notes += [f"{source.name}: {remark}" for remark in remarks]
        # A typed build reads from the user's own objects which parts and backends they need.
        is_typed = source.model is not None and plan.mode == TYPED
        seen = flows[source.name].custom if is_typed else ()
        is_unseen = bool(project and project.custom_sources) and not is_typed
        need = replace(
            need, backends=_backends(source, need, seen) & backends, optimize=plan.optimize
        )
        if source.is_traced and plan.mode != SAFE:
            # A trace made elsewhere does not say which libraries it entered.
            unsure = {name for name, part in recipe.parts.items() if part.traced}
            need |= needed_parts(source, need, is_unseen, parts | unsure, recipe)
            traced_files[source.name] = with_required_classes(need, catalog)
        else:
            need |= always
            needs[source.name] = need | needed_parts(source, need, is_unseen, parts, recipe)
    edges = with_part_edges(union(needs.values()).parts, recipe, edges)
    demand = Demand(needs, traced_files, edges, inputs.sources, tuple(notes), flows=flows)
    if plan.mode == TYPED:
        demand = _with_profiles(demand, inputs, release, plan)
    if FUNCTIONALIZATION in demand.all_needs.parts:
        return replace(demand, edges=with_functional_edges(demand.all_needs, catalog, edges))
    return demand


def _with_profiles(demand: Demand, inputs: Inputs, release: Release, plan: Plan) -> Demand:
    uncut = frozenset(inputs.project.uncut if inputs.project else ())
    require_known_cuts(uncut, release)
    profiles, notes = {}, list(demand.notes)
    for source in demand.sources:
        if source.model:
            known = plan.known_inputs.get(source.name, frozenset())
            profile, remarks = profile_model(
                source, demand.flows[source.name], demand.needs[source.name], known
            )
            notes += [f"{source.name}: {remark}" for remark in remarks]
            if profile:
                profiles[source.name] = replace(profile, cuts=profile.cuts - uncut)
    return replace(demand, profiles=profiles, notes=tuple(notes))


def reached_by_kernels(demand: Demand, catalog: Catalog) -> Resolution:
    """Less than the closure: without what only the interpreter and start-up code call."""
    return close_operators(demand.all_needs, catalog, demand.edges) | demand.given


def has_custom_code(inputs: Inputs, plan: Plan) -> bool:
    return plan.trusts_custom or bool(inputs.project and inputs.project.custom_sources)


def _provided(source: Source, release: Release, allow_custom: bool) -> tuple[Resolution, list[str]]:
    catalog = release.catalog
    selection, notes = expand_overloads(source.selection, catalog.operators.keys())
    unknown = selection.operators.keys() - catalog.operators.keys()
    skipped = {name for name in unknown if is_pytorchs(name) or not allow_custom}
    # Old lists name graph nodes too.
    harmless = [n for n in skipped if n in INSTRUCTIONS or not selection.is_root_operator(n)]
    if harmless:
        notes.append(f"skipped {first_few(sorted(harmless), 20)}: not operators of the runtime")
    if source.model and not allow_custom:
        classes = selection.custom_classes.intersection(catalog.class_files)
        selection = replace(selection, custom_classes=classes)
    return _listed(source, selection, skipped, release), notes


def _listed(
    source: Source, selection: SelectiveBuilder, skipped: Collection[str], release: Release
) -> Resolution:
    listed = Reason("listed", source=source.name)
    names = release.catalog.pytorchs_operators if selection.include_all_operators else {}
    names_kept = [name for name in (*names, *selection.operators) if name not in skipped]
    roots = frozenset(filter(selection.is_root_operator, names_kept))
    operators = {
        name: Reason("root", source=source.name) if name in roots else listed for name in names_kept
    }
    if model := source.model:
        for name in model.loader_operators:
            operators.setdefault(name, Reason("loader", source=source.name))
        for name, callee in upgrader_calls(model, release):
            operators.setdefault(callee, Reason("upgrader", by=name, source=source.name))
            roots |= {callee}
    return Resolution(
        operators=operators,
        roots=roots,
        for_training=frozenset(filter(selection.is_operator_selected_for_training, names_kept)),
        dtypes={
            (tag, dtype): listed
            for tag, dtypes in selection.kernel_metadata.items()
            for dtype in dtypes
        },
        classes=dict.fromkeys(selection.custom_classes, listed),
        features=dict.fromkeys(selection.build_features, listed),
        left_out_methods=frozenset(each.name for each in (model.left_out if model else ())),
    )


def _backends(source: Source, need: Resolution, custom: Collection[str]) -> frozenset[str]:
    """A quantized tensor is either stored in a model or made by an operator that says so."""
    if source.model:
        backends = {"CPU", *(tensor.backend for tensor in source.model.tensors)}
    elif source.is_traced:
        backends = {"CPU", *("QuantizedCPU" for _, dtype in need.dtypes if dtype.startswith("Q"))}
    else:
        # A list says nothing of the tensors that its models store.
        return frozenset(BACKENDS)
    if any(name not in custom and not name.endswith("OpContext") for name in need.classes):
        backends.add("QuantizedCPU")
    if any("quant" in name or "::q_" in name for name in need.operators):
        backends.add("QuantizedCPU")
    return frozenset(backends)


def _exact_edges(op_deps: ExtraEdges, catalog: Catalog) -> ExtraEdges:
    """In a dependency graph a bare name stands for all its overloads."""
    meanings: defaultdict[str, set[str]] = defaultdict(set, {ALWAYS: {ALWAYS}})
    for name in catalog.operators:
        meanings[name].add(name)
        meanings[name.partition(".")[0]].add(name)
    edges: defaultdict[str, set[str]] = defaultdict(set)
    for caller, callees in op_deps.items():
        for name in meanings[caller]:
            edges[name].update(*(meanings[callee] - {ALWAYS} for callee in callees))
    return dict(edges)
