"""Choosing a part of the cases."""


def write(project):
    for name, numbers in (("a", range(1, 10)), ("b", (1, 2))):
        cases = [f"{{name: c{n}, tags: [t{n % 2}], user: hi, expect: {{reply: ok}}}}" for n in numbers]
        cases.append("{name: c1 again, user: hi, expect: {reply: ok}}")
        rules = "fake: [{when: hi, steps: [{say: ok}]}]"
        project.write(f"suites/{name}.yaml", f"{rules}\ncases: [{', '.join(cases)}]")


def listed(project, *words):
    return [line.partition("  ")[0] for line in project.cli("list", *words).out.splitlines()]


def test_a_tag_is_left_out(project):
    write(project)
    assert listed(project, "suites/b.yaml", "--exclude-tag", "t1") == ["b › c2", "b › c1 again"]


def test_a_sample_is_spread_over_the_suites_and_grows_without_changing(project):
    write(project)
    four = listed(project, "--sample", 4)
    assert [title[0] for title in four] == list("aabb")
    assert set(four) < set(listed(project, "suites/b.yaml", "suites/a.yaml", "--sample", 8))


def test_exactly_one_case_and_trial(project):
    write(project)
    ran = project.run("--case", "b › c1", "--trial", 3)
    assert (ran.code, [(r["suite"], r["case"], r["trial"]) for r in ran.results]) == (0, [("b", "c1", 3)])
    ran = project.run("--case", "c9")
    assert (ran.code, "a › c9" in ran.out) == (2, True), ran
