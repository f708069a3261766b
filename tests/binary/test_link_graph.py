"""The linker is the oracle: what the graph calls live is what --gc-sections keeps."""

import subprocess

import pytest

from selective.binary.link_graph import LinkGraph
from selective.binary.object_file import read_object
from selective.lite.building.survey.calls import Survey

MAIN = """
int used(); int unused(); extern "C" int absent(); int only_for_dead_code();
inline int shared() { return absent(); }
static int at_startup = used();
extern "C" int entry() { return shared() + at_startup; }
int dead() { return unused() + only_for_dead_code(); }
"""
OTHER = """
extern "C" int puts(const char*); extern "C" int absent();
inline int shared() { return absent(); }
int leaf() { return puts("first") + puts("second"); }
int (*table[])() = {leaf};
int used() { return table[0](); }
int unused() { return shared(); }
"""


@pytest.fixture(params=[("g++",), ("clang++", "clang++-19")], ids=["gcc", "clang"])
def compiler(request, require_tool):
    return require_tool(*request.param)


@pytest.fixture
def compile_texts(compiler, write):
    def compile_all(**texts):
        paths = {}
        for name, text in texts.items():
            source = write(f"{name}.cpp", text)
            paths[name] = source.with_suffix(".o")
            flags = ["-Os", "-fno-inline", "-fPIC", "-ffunction-sections", "-fdata-sections"]
            subprocess.run([compiler, *flags, "-c", source, "-o", paths[name]], check=True)
        return paths

    return compile_all


@pytest.fixture
def objects(compile_texts):
    return compile_texts(main=MAIN, other=OTHER)


def test_live_symbols_are_those_that_the_linker_keeps(compiler, objects, write, require_tool):
    graph = LinkGraph({name: read_object(path) for name, path in objects.items()})
    live = graph.live(["entry"])
    script = write("exports.map", "{ global: entry; local: *; };")
    library = script.with_name("library.so")
    flags = ["-shared", f"-Wl,--gc-sections,--version-script,{script}"]
    subprocess.run([compiler, *flags, *objects.values(), "-o", library], check=True)
    kept = subprocess.check_output([require_tool("nm"), "--defined-only", library], text=True)

    ours = {symbol for symbol, node in graph.definitions.items() if node in live}
    assert ours == graph.definitions.keys() & set(kept.split())
    assert {"_Z4leafv", "_Z6sharedv"} <= ours and "_Z6unusedv" not in ours
    assert graph.missing(live).keys() - {"_GLOBAL_OFFSET_TABLE_"} == {"absent", "puts"}


def test_an_inline_function_leads_to_another_file_only_in_a_real_link(objects):
    files = {name: read_object(path) for name, path in objects.items()}
    for own_copies, expected in ((False, {"main", "other"}), (True, {"other"})):
        graph = LinkGraph(files, own_copies=own_copies)
        assert set(map(graph.file_of, graph.reach([graph.definitions["_Z6unusedv"]]))) == expected


def test_string_literals_are_read_in_order(objects):
    file = read_object(objects["other"])
    texts = [each.text for each in file.references(file.defined["_Z4leafv"]) if each.text]
    assert texts == ["first", "second"]


# The names and shapes that the survey looks for in PyTorch, with nothing behind them.
DECLARATIONS = """
namespace c10 { struct Dispatcher { static int findSchemaOrThrow(const char*, const char*); }; }
namespace at::_ops { struct add_Tensor { static int call(); }; }
namespace torch { struct Library { void _impl(const char*, int (*)()); }; }
"""
DEFINITIONS = """
int c10::Dispatcher::findSchemaOrThrow(const char*, const char*) { return 0; }
int at::_ops::add_Tensor::call() { return 0; }
"""
KERNELS = """
int by_stub() { return at::_ops::add_Tensor::call(); }
int by_name() { return c10::Dispatcher::findSchemaOrThrow("aten::mul", "Tensor"); }
extern "C" int puts(const char*);
int only_mentions() { return puts("aten::relu"); }
void TORCH_LIBRARY_IMPL_init_demo(torch::Library& m) {
  m._impl("demo::first", by_stub);
  m._impl("demo::second", only_mentions);
  m._impl("demo::third", only_mentions);
  m._impl("demo::fourth", by_name);
}
torch::Library library;
int at_startup = (TORCH_LIBRARY_IMPL_init_demo(library), 0);
"""


def test_the_survey_finds_registrations_and_both_kinds_of_call(compile_texts):
    paths = compile_texts(core=DECLARATIONS + DEFINITIONS, kernels=DECLARATIONS + KERNELS)
    graph = LinkGraph({name: read_object(path) for name, path in paths.items()})
    survey = Survey(graph, (), ["aten::add.Tensor", "aten::mul.Tensor", "aten::relu"])

    def calls(operator):
        return survey.describe(survey.kernel_sections(operator)["library"]).calls

    assert calls("demo::first") == {"aten::add.Tensor"}
    assert calls("demo::fourth") == {"aten::mul.Tensor"}
