"""Plugins and projects as people really write them."""

TOOL = """
from agentbench import kernel_function

@kernel_function
def where():
    return PLACE
"""

HOME = """
import collections, dataclasses, datetime, enum, io, os, sys
from agentbench import kernel_function

class Mode(enum.Enum):
    ECO = "eco"

@dataclasses.dataclass
class Lamp:
    on: bool = False

class Home:
    lamps = [Lamp()]
    log = []
    spares: list[Lamp]

    def __init__(self):
        self.day, self.main, self.mode = datetime.date.min, Lamp(), Mode.ECO
        self.spares, self.uses = [], collections.defaultdict(int)

    @kernel_function
    def toggle(self):
        self.lamps[0].on = not self.lamps[0].on
        Home.log.append("toggled")

    @kernel_function
    def look(self):
        return [self.day.year, self.main.on, self.spares[0].on, self.uses["a"], self.uses["b"]]

    @kernel_function
    def leave(self):
        os.chdir("suites")

    @kernel_function
    def rewrap(self):
        io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8").close()
        sys.stdout.detach()
"""


def run_home(project, cases, top=""):
    project.write("suites/home.py", HOME)
    listed = "".join(f"- {{user: hi, {case}}}\n" for case in cases)
    project.write("suites/s.yaml", f"{top}\nagent: {{plugins: {{home: 'home.py:Home'}}}}\ncases:\n{listed}")
    return project.run()


def calling(tool, result):
    return f"fake: [call: {tool}, say: ok], expect: {{calls: [{{call: {tool}, result: {result}}}]}}"


def test_code_is_found_beside_the_suite_then_in_the_project(project):
    for name in ("app/place.py", "src/shop/place.py", "place.py", "suites/near/place.py"):
        project.write(name, f"PLACE = {name!r}")
    project.write("app/tools.py", "from .place import PLACE" + TOOL)
    project.write("src/shop/tools.py", "from shop.place import PLACE" + TOOL)
    project.write("tools.py", "from place import PLACE" + TOOL)
    project.write("suites/uses.py", "from app.place import PLACE" + TOOL)
    project.write("suites/near/tools.py", "from place import PLACE" + TOOL)
    places = {
        "a": ("app.tools", "app/place.py"),
        "b": ("shop.tools", "src/shop/place.py"),
        "c": ("tools.py", "place.py"),
        "d": ("uses.py", "app/place.py"),
        "near/e": ("tools", "suites/near/place.py"),
        "z": ("tools", "place.py"),
    }
    for name, (target, place) in places.items():
        case = f"name: {name}, user: hi, {calling('where', place)}"
        project.write(f"suites/{name}.yaml", f"agent: {{plugins: {{p: {target}}}}}\ncases: [{{{case}}}]")
    ran = project.run()
    assert ran.code == 0, ran
    assert ran.verdicts == dict.fromkeys(places, "passed")


def test_a_class_attribute_does_not_leak_into_the_next_case(project):
    state = "{home.lamps: [on: true], home.log: [toggled]}"
    case = f"name: n, each: [n: 1, n: 2, n: 3], fake: [call: toggle, say: ok], expect: {{state: {state}}}"
    ran = run_home(project, [case])
    assert list(ran.verdicts.values()) == ["passed"] * 3, ran


def test_given_values_take_the_plugins_types(project):
    given = "home.day: 2027-01-02, home.main: {on: true}, home.spares: [on: true], home.uses: {a: 2}"
    ran = run_home(
        project,
        [
            f"name: typed, given: {{{given}}}, {calling('look', '[2027, true, true, 2, 0]')}",
            "name: wrong, given: {home.mode: turbo}, fake: [say: ok], expect: {reply: ok}",
        ],
    )
    assert ran.verdicts == {"typed": "passed", "wrong": "error"}, ran
    assert "`given` cannot set `home.mode`: Input should be 'eco'" in ran.out


def test_a_cases_stub_wins_however_its_suite_names_the_tool(project):
    case = f"name: own, stubs: {{look: {{returns: 2}}}}, {calling('look', 2)}"
    ran = run_home(project, [case, f"name: other, {calling('look', 1)}"], "stubs: {home.look: {returns: 1}}")
    assert ran.verdicts == {"own": "passed", "other": "passed"}, ran


def test_a_step_that_reads_a_result_too_early_is_told_so(project):
    ran = run_home(project, ["name: a, fake: [say: '{{ result }}'], expect: {reply: ok}"])
    assert "No tool has given a result yet." in ran.out


def test_a_tool_cannot_close_the_runs_output(project):
    ran = run_home(project, [f"name: a, {calling('rewrap', 'null')}"])
    assert (ran.code, "1 passed" in ran.out) == (0, True), ran


def test_a_tool_may_change_the_working_folder(project):
    ran = run_home(project, [f"name: a, {calling('leave', 'null')}"])
    assert ran.code == 0, ran
    assert (ran.folder / "report.html").exists()
