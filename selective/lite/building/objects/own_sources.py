"""The little C++ of ours that every runtime holds."""

from __future__ import annotations

from collections.abc import Iterable

from selective.binary.link_graph import LinkGraph
from selective.builds.names import API_SOURCES
from selective.catalog.tuning import Tuning
from selective.core.platforms import BENCH, RUNNER
from selective.lite.building.objects.jobs import JobPlanner
from selective.lite.building.objects.variants import CPP
from selective.system.cache import cache_folder, digest
from selective.system.files import write_if_changed
from selective.toolchain.ninja import Job

API_FILES = {
    f"selective/{name}": CPP / name
    for name in (
        *("api_about.cpp", "api_errors.cpp", "api_memory.cpp", "api_model.cpp", "api_sources.cpp"),
        *("api_turns.cpp", "api_value.cpp", "checks.cpp", "newer_arguments.cpp"),
        "older_calls.cpp",
    )
}
CUSTOM = "custom/"
"""The names of the user's own files start with this."""
NO_UPGRADERS, OLDER_CALLS = "selective/no_upgraders.cpp", "selective/older_calls.cpp"
OPTIONAL_FUNCTIONS = (
    "_ZN9selective11trace_modelERN5torch3jit6mobile6ModuleE",
    "selective_run_functionalized",
)
"""The weak declarations in cpp/api.h."""


def api_jobs(planner: JobPlanner) -> list[Job]:
    return [planner.ours(name, path) for name, path in API_FILES.items()]


def api_symbols(graph: LinkGraph) -> list[str]:
    """What the library exports."""
    defined = (symbol for name in API_FILES for symbol in graph.objects[name].strong)
    return sorted(symbol for symbol in defined if symbol.startswith("selective_"))


def tuning_jobs(planner: JobPlanner, tunings: Iterable[Tuning]) -> list[Job]:
    sources = sorted({source for each in tunings for source in each.sources})
    return [
        (planner.with_xnnpack if each.endswith(".c") else planner.ours)(
            tuning_name(each), CPP / each
        )
        for each in sources
    ]


def tuning_name(source: str) -> str:
    """Its name in a link."""
    return f"selective/{source}"


def functionalizer_job(planner: JobPlanner) -> Job:
    return planner.ours("selective/api_functionalize.cpp", CPP / "api_functionalize.cpp")


def no_upgraders_job(planner: JobPlanner) -> Job:
    return planner.ours(NO_UPGRADERS, CPP / "no_upgraders.cpp")


def tracer_job(planner: JobPlanner) -> Job:
    return planner.ours("selective/trace.cpp", CPP / "trace.cpp")


def placeholder_job(planner: JobPlanner, text: str) -> Job:
    path = cache_folder("placeholders") / digest(text) / "placeholders.cpp"
    write_if_changed(path, text)
    return planner.standalone("selective/placeholders.cpp", path)


def program_jobs(planner: JobPlanner, *, tracing: bool) -> dict[str, Job]:
    """The programs beside the library, by their paths in a build. Nobody times a tracing one."""
    jobs = {RUNNER: planner.standalone("selective/run.cpp", API_SOURCES / "run.cpp")}
    if not tracing:
        jobs[BENCH] = planner.ours("selective/bench.cpp", CPP / "bench.cpp")
    return jobs
