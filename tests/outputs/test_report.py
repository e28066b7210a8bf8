import json
from pathlib import Path

import pytest

from runner.outputs.report import tasks
from tests.mock_api import text_of

ODD = "</script><img src=x onerror=\"document.title='run'\"><!-- {{ 7*7 }}"


@pytest.fixture
def report(browser):
    problems = []

    def open_page(path="out/report.html"):
        page = browser.new_page(offline=True)
        page.set_default_timeout(10_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.url.startswith("file:") or problems.append(request.url))
        page.goto(Path(path).absolute().as_uri())
        return page

    yield open_page
    assert not problems


@pytest.fixture
def contest(api, write):
    """The skill wins two tuned tasks and the holdout's, loses one, and ties on another."""
    ids = {ODD: "tuned", "won": "tuned", "lost": "tuned", "tie": "tuned", "held-out": "holdout"}
    rows = [{"id": name, "question": f"Do {name}.", "answer": "right", "split": split} for name, split in ids.items()]
    write("tasks.jsonl", "\n".join(map(json.dumps, rows)))
    write("skill.md", "Be careful. " * 50)

    def respond(body):
        skilled, asked = "Be careful" in text_of(body.get("system")), text_of(body["messages"])
        right = "Do tie" in asked or skilled != ("Do lost" in asked)
        return f"{'Careful' if skilled else 'Hasty'} {ODD}\nFINAL_ANSWER: {'right' if right else 'wrong'}"

    api.respond = respond
    return "benchmark=file", "benchmark.path=tasks.jsonl", "arm=skill,vanilla", "skill=skill.md"


def listed(page):
    return page.locator("#grid tbody button").all_text_contents()


def test_a_reader_goes_from_the_verdict_to_the_transcripts_of_a_won_task(sweep, contest, report):
    (verdict,) = sweep(*contest).summary["verdicts"]
    page = report()
    assert page.inner_text("h1") == "The change may ship, on weak evidence"
    assert page.locator(".verdict").bounding_box()["y"] < 300
    assert page.locator(".why, .verdict li").all_text_contents() == verdict["lines"]
    assert page.locator("#frontier svg, #differences svg").count() == 2
    assert listed(page)[0] == "lost"

    page.click("#filters [value=won]")
    assert sorted(listed(page)) == sorted(verdict["tuned"]["won"]) == [ODD, "won"]
    page.fill("#search", "img")
    page.click("#grid tbody button")
    baseline, candidate = page.locator(".side").all()
    assert f"Hasty {ODD}" in baseline.inner_text() and f"Careful {ODD}" in candidate.inner_text()
    assert baseline.bounding_box()["y"] == candidate.bounding_box()["y"]
    assert "Be careful" in candidate.text_content() and "Be careful" not in baseline.text_content()
    assert page.locator("img").count() == 0 and page.title() != "run"

    page.keyboard.press("Escape")
    page.fill("#search", "")
    page.click("#grid tbody button")
    first = page.inner_text("#task")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#task") != first


def test_a_task_without_an_id_is_found_by_its_question_and_shows_the_expected_answer(api, sweep, write, report):
    api.error_rate = 1
    write("tasks.csv", "question;answer\nWhat is 1 + 2?;3\nWhat is 30 + 40?;70\n")
    write("conf/prompt/polite.yaml", "use: plain\nbefore: Please answer this.")
    sweep("benchmark=file", "benchmark.path=tasks.csv", "prompt=polite")
    page = report()
    page.fill("#search", "30 + 40")
    assert page.locator(".opening").all_text_contents() == ["What is 30 + 40?"]
    page.click("#grid tbody button")
    assert "Expected: 70" in page.inner_text("#sides")


def test_holdout_tasks_are_listed_only_on_request(sweep, cli, contest):
    sweep(*contest)
    assert "held-out" not in Path("out/report.html").read_text()
    cli("report", "--show-holdout")
    assert "Do held-out." in Path("report/report.html").read_text()
    sweep(*contest, "gate.show_holdout=true")
    assert "Do held-out." in Path("out/report.html").read_text()


def test_a_large_report_draws_one_page_and_keeps_the_transcripts_that_matter(
    api, sweep, sums, write, report, monkeypatch
):
    monkeypatch.setattr(tasks, "ROOM", 1)
    write("skill.md", "Be careful.")

    def respond(body):
        return "no" if "is 110 +" in text_of(body["messages"]) and "careful" in text_of(body.get("system")) else None

    api.error_rate, api.respond = 0, respond
    sweep(*sums(120), "holdout=0", "arm=skill,vanilla", "skill=skill.md")
    page = report()
    assert len(listed(page)) == 100
    page.click("#more")
    assert len(listed(page)) == 120
    page.click("#grid tbody button")
    assert "What is 110 + 7000?" in page.inner_text("#sides")
    page.click("#next")
    assert "left out to keep the file small" in page.inner_text("#sides")
