"""Each part of the app, as a user goes through it in Chromium."""

import json
import re
import zipfile
from pathlib import Path

import docx
import openpyxl
import pytest
from playwright.sync_api import expect

import scedcore
from tests.scedcore.app.driver import App, User

SPECS = Path(__file__).parents[3] / "specs"
ESTEEM = SPECS / "data/self_esteem.csv"


def upload(name, content):
    return {
        "name": name,
        "mimeType": "application/octet-stream",
        "buffer": content.encode("latin-1") if isinstance(content, str) else content,
    }


def unpacked(file, folder):
    zipfile.ZipFile(file).extractall(folder)
    return folder


def finding(user, title):
    return user.page.get_by_role("article", name=title)


def expect_on_graph(user, words):
    drawn = "words => [...document.images].some(one => atob(one.src.split(',')[1]).includes(words))"
    user.page.wait_for_function(drawn, arg=words)


def test_from_a_faulty_workbook_to_a_report_that_the_command_repeats(user, sced, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Student", "Session", "Phase", "Esteem"])
    for line in ESTEEM.read_text().splitlines()[1:]:
        case, session, phase, score = line.split(",")
        book.active.append([case, int(session), phase, float(score)])
    right, book.active["D40"] = book.active["D40"].value, "see note"
    book.save(file := tmp_path / "esteem.xlsx")
    before = file.read_bytes()

    user.give(file)
    expect(user.output).to_contain_text("'see note' in 'Esteem' is not a number")
    expect(user.page.get_by_role("columnheader")).to_have_text(["Row", "Case", "Session", "Phase", "Score"])
    user.press("Go to the cell")
    expect(user.cell(40, 4)).to_be_focused()
    expect(user.page.locator(".faulty")).to_have_text(["see note"])
    user.page.keyboard.type(f"{right:g}\n")
    expect(user.output).to_contain_text("4 cases")
    expect(user.output.get_by_role("img")).to_be_visible()

    user.press("Next: analysis")
    expect(user.page.get_by_role("group", name="Hierarchical")).to_contain_text("Recommended: the average effect")
    expect(finding(user, "NAP")).to_have_count(0)
    user.answer("Higher is better")
    user.choose("How was it measured?", "A count")
    expect(user.page.get_by_role("group", name="mixed")).to_contain_text("Recommended: the average effect as a ratio")
    user.choose("How was it measured?", "A rating")
    expect(finding(user, "NAP")).to_be_visible()
    user.answer("Yes, before the study")
    user.choose("How was it drawn?", re.compile("^Phase"))
    expect(finding(user, "Randomization")).to_contain_text("p < .001")
    user.unfold("Tables", finding(user, "Randomization"))
    expect(finding(user, "Randomization").get_by_role("table").first).to_be_visible()
    expect(finding(user, "Randomization").get_by_role("img").first).to_be_visible()

    user.step("Graph")
    user.type("Words for Esteem", "Self-esteem (1 to 7)")
    expect_on_graph(user, "Self-esteem (1 to 7)")
    user.unfold("Lines and annotations")
    user.press("Add to Arrows")
    user.type("Session", "8")
    user.type("Text", "New tutor")
    expect_on_graph(user, "New tutor")
    user.unfold("Axes")
    user.type("Y range", "5, 1")
    expect(user.output.get_by_role("alert")).to_contain_text("the lower value and then the higher")
    user.press("Undo")
    expect(user.output.get_by_role("alert")).to_have_count(0)
    expect_on_graph(user, "New tutor")

    user.page.reload()
    expect(user.field("Words for Esteem")).to_have_value("Self-esteem (1 to 7)")
    user.step("Save")
    report = unpacked(user.download("Everything", tmp_path), tmp_path / "report")
    assert "Self-esteem (1 to 7)" in "".join(one.read_text("utf-8") for one in report.glob("graph*.svg"))
    assert docx.Document(user.download("Word", tmp_path)).paragraphs[0].text == "esteem"
    assert user.download("CSV", tmp_path).read_bytes() == (report / "results.csv").read_bytes()
    assert {".svg", ".pdf", ".png"} <= {
        Path(one).suffix for one in zipfile.ZipFile(user.download("Figures", tmp_path)).namelist()
    }

    saved = user.download("Save the study", tmp_path)
    by_command = json.loads(sced("run", unpacked(saved, tmp_path / "saved") / "study.yaml", "--format", "json").stdout)
    assert by_command["rows"] == json.loads((report / "results.json").read_text("utf-8"))["rows"]
    clean = scedcore.analyse(ESTEEM, "nap", improvement="increase").rows
    assert [row["estimate"] for row in by_command["rows"] if row["method"] == "nap"] == [
        row["estimate"] for row in clean
    ]
    assert file.read_bytes() == (tmp_path / "saved/esteem.xlsx").read_bytes() == before

    user.home()
    user.give(saved)
    expect(user.output).to_contain_text("from 'see note'")
    user.step("Save")
    again = unpacked(user.download("Save the study", tmp_path), tmp_path / "again")
    assert (again / "study.yaml").read_text("utf-8") == (tmp_path / "saved/study.yaml").read_text("utf-8")


def test_pasted_cells_with_a_question_its_previews_and_another_column(user):
    rows = "".join(f"{day:02}/03/2026\t{'AB'[day > 5]}\t{day % 3 + 4 * (day > 5)}\t{day % 4}\n" for day in range(1, 13))
    user.press("Paste cells")
    user.type("Cells", "date\tphase\tscore\tmood\n" + rows)
    user.press("Use these cells")
    user.answer("3 January 2026")
    expect(user.output).to_contain_text("the last date is 2026-12-03")
    user.answer("1 March 2026")
    expect(user.output).to_contain_text("the last date is 2026-03-12")
    user.press("Use this answer")
    expect(user.output).not_to_contain_text("A question")
    expect(user.output).to_contain_text("the last date is 2026-03-12")
    user.press("Columns")
    user.choose("Session", "None: the rows")
    user.unfold("More about reading the file")
    expect(user.field("Dates")).to_be_attached()
    expect(user.output).not_to_contain_text("the last date")
    user.press("Done")
    expect(user.page.get_by_role("columnheader").nth(1)).to_have_text("Not used")


def test_digitized_sessions_are_rounded_at_a_press(user):
    rows = "".join(f"{day - 0.03}\t{'AB'[day > 5]}\t{day % 3 + 4 * (day > 5)}\n" for day in range(1, 13))
    user.press("Paste cells")
    user.type("Cells", "session\tphase\tscore\n" + rows)
    user.press("Use these cells")
    user.press("Round the sessions")
    expect(user.output).to_contain_text("Rounded 12 sessions to whole numbers")


def test_typing_and_analysing_by_keyboard_alone(user):
    keys = user.page.keyboard

    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(40):
            if target.evaluate("one => one.contains(document.activeElement)"):
                return
            keys.press("Tab")
        pytest.fail(f"Tab does not reach {target}")

    tab_to(user.page.get_by_role("button", name="Choose a file"))
    with user.page.expect_file_chooser():
        keys.press("Enter")
    tab_to(user.page.get_by_role("button", name="Type scores in"))
    keys.press("Enter")
    expect(user.output).to_contain_text("Your graph will appear here")
    tab_to(user.page.get_by_role("grid"))
    expect(user.cell(2, 4)).to_be_focused()
    keys.type("2\n3\n5\n")
    keys.press("ArrowLeft")
    keys.type("Tokens")
    keys.press("Tab")
    keys.type("4\n6\n7\n")
    expect(user.page.locator("[row-id='7'] [col-id^=c]")).to_have_text(["Case 1", "6", "Tokens", "7"])
    expect(user.output.get_by_role("img")).to_be_visible()
    tab_to(user.page.get_by_role("button", name="Next: analysis"))
    keys.press("Enter")
    tab_to(user.page.get_by_role("radio", name="Higher is better"))
    keys.press("Space")
    expect(finding(user, "NAP")).to_contain_text(".89")  # 8 of the 9 pairs.


def test_the_conditions_to_compare_and_each_outcomes_direction(user):
    rows = "".join(f"{i},{'ABC'[i // 4]},{i},{20 - i}\n" for i in range(12))
    spec = "data: {file: s.csv, outcome: [words, errors]}\nanalyses: [nap]"
    user.give(upload("s.yaml", spec), upload("s.csv", "session,phase,words,errors\n" + rows))
    user.step("Analysis")
    for outcome, way in [("words", "Higher"), ("errors", "Lower")]:
        user.page.get_by_role("radiogroup", name=outcome).get_by_role("radio", name=way).click()
    user.unfold("Which conditions to compare")
    user.press("Add to Comparisons")
    user.choose("Reference", "B")
    user.choose("Compared with it", "C")
    expect(user.page.get_by_role("article")).to_contain_text(
        [re.compile(f"{one}.*C compared with B.* was 1.00", re.S | re.I) for one in ("words", "errors")]
    )
    expect(user.page.get_by_role("article")).to_have_count(2)


def test_bad_files_say_what_is_wrong_and_can_be_replaced(user):
    user.give(upload("two.yaml", "title: a\ntitle: b\n"))
    expect(user.page.get_by_role("dialog")).to_contain_text("'title' appears twice. Keep one.two.yaml, line 2")
    user.press("Close", user.page.get_by_role("dialog"))
    expect(user.page.get_by_role("dialog")).to_have_count(0)
    user.give(upload("broken.xlsx", "PK\x03\x04 and no more"))
    for content, cause in [("", "read this as a workbook"), ("\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "it is empty")]:
        expect(user.output.get_by_role("alert")).to_contain_text(cause)
        user.press("Use another file")
        user.give(upload("next.csv", content))
        expect(user.page.get_by_role("dialog")).to_have_count(0)
    expect(user.output.get_by_role("alert")).to_contain_text("cannot be read yet")
    user.press("Use another file")
    dragged = user.page.evaluate_handle(
        "text => { const drag = new DataTransfer(); drag.items.add(new File([text], 'dropped.csv')); return drag }",
        ESTEEM.read_text(),
    )
    user.page.locator(".drop").dispatch_event("dragover", {"dataTransfer": dragged})
    user.page.locator(".q-uploader__dnd").dispatch_event("drop", {"dataTransfer": dragged})
    expect(user.output).to_contain_text("4 cases")


def test_a_file_over_the_limit_is_refused_before_it_is_sent(user, tmp_path):
    with (file := tmp_path / "huge.csv").open("wb") as sparse:
        sparse.truncate(scedcore.MAX_DATA_BYTES + 1)
    user.give(file)
    expect(user.page.get_by_role("dialog")).to_contain_text("200 MB")
    user.press("Close", user.page.get_by_role("dialog"))
    expect(user.page.get_by_role("dialog")).to_have_count(0)
    assert not any("upload" in url.split("/")[-2] for url in user.requests)


def test_plugins_get_their_forms_and_a_slow_one_can_be_stopped(user, tmp_path):
    expect(user.page.get_by_role("alert")).to_contain_text("half installed")
    user.give(
        upload("s.yaml", "data: {file: self_esteem.csv}\nanalyses: [hodges_lehmann]"),
        upload(ESTEEM.name, ESTEEM.read_bytes()),
    )
    user.step("Analysis")
    expect(finding(user, "Hodges")).to_be_visible()
    user.choose("Add another method", "Probe")
    form, result = user.page.get_by_role("group", name="Probe"), finding(user, "Probe")
    expect(form).to_contain_text("<img src=x onerror=alert(1)> Adds up its options.")
    user.type("Add", "1.5, 2", form)
    user.choose("Sign", "Minus", form)
    user.choose("Double", "Yes", form)
    user.press("Add to Extra", form)
    user.type("Extra 1: name", "P1", form)
    user.type("Extra 1", "10", form)
    expect(result).to_contain_text("−27.00")

    (secret := tmp_path / "secret.txt").write_text("1000")
    user.type("Weights", str(secret), form)
    expect(result).to_contain_text("only the files that you have given it")
    user.type("Weights", "", form)
    user.type("Pause", "600", form)
    expect(user.page.get_by_role("button", name="Stop the calculation")).to_be_visible()
    user.page.reload()
    user.unfold("Options", form)
    user.press("Stop the calculation")
    expect(user.output).to_contain_text("The calculation was stopped")
    user.type("Pause", "", form)
    expect(result).to_contain_text("−27.00")


def test_a_written_spec_gets_only_the_files_given_and_loses_nothing(user, tmp_path):
    (secret := tmp_path / "sites.csv").write_text("case,site\nP1,hush\n")
    written = f"""\
# As agreed on 3 March.
title: <b>Esteem</b> {{{{ 6 * 7 }}}}
seed: 5
correction: holm
data:
  file: {ESTEEM.as_posix()}
  join: [{{file: {secret.as_posix()}, by: case}}]
  rename: {{P1: '<img src=x onerror=alert(1)>'}}  # a pseudonym
analyses:
  - {{method: bits, rope: [-0.2, 0.2], prior: {{level_sd: 3}}}}
  - method: describe
"""
    user.give(upload("study.yaml", written))
    expect(user.page.get_by_role("main")).to_contain_text("“self_esteem.csv” and “sites.csv”")
    user.give(ESTEEM)
    expect(user.page.get_by_role("main")).to_contain_text("It names “sites.csv”")
    user.give(upload("sites.csv", "case,site\nP2,north\nP3,north\nP4,south\n"))
    expect(user.field("Title")).to_have_value("<b>Esteem</b> {{ 6 * 7 }}")
    user.step("Analysis")
    expect(finding(user, "visual analysis")).to_contain_text("<img src=x onerror=alert(1)>")
    user.unfold("Options")
    user.type("Rope", "-0.3, 0.3")
    user.step("Save")
    saved = unpacked(user.download("Save the study", tmp_path), tmp_path / "saved")
    expected = written.replace(ESTEEM.as_posix(), ESTEEM.name).replace(secret.as_posix(), secret.name)
    assert (saved / "study.yaml").read_text("utf-8") == expected.replace("0.2", "0.3")
    assert "hush" not in (saved / "sites.csv").read_text()


def test_planning_from_the_design_to_the_power_and_the_scores(user, sced, tmp_path):
    user.press("Plan a study")
    user.type("Sessions", "8")
    expect(user.output).to_contain_text("needs a little more")
    user.type("Sessions", "12")
    expect(user.output).to_contain_text("81")  # Three possible starts for each of four cases.
    paper = user.page.frame_locator("iframe")
    expect(paper.locator("body")).to_contain_text(re.compile("C1.*C4.*Record of the draw", re.S))
    user.page.evaluate("frames[0].print = () => window.printed = true; null")
    user.press("Print")
    user.page.wait_for_function("window.printed")

    user.step("Power")
    user.unfold("More settings")
    user.type("Replicates", "50000000")
    user.press("Estimate the power")
    expect(user.output).to_contain_text(re.compile(r"\d of 200,000,000 studies"))
    user.page.reload()
    user.press("Stop", user.output)
    expect(user.output).to_contain_text("Stopped")
    user.unfold("More settings")
    user.type("Replicates", "200")
    user.press("Estimate the power")
    expect(user.output.get_by_role("img").first).to_be_visible()

    user.step("Save")
    report = unpacked(user.download("Power report", tmp_path), tmp_path / "report")
    saved = unpacked(user.download("Save the plan", tmp_path), tmp_path / "saved")
    by_command = json.loads(sced("simulate", saved / "power.yaml", "--workers", 1, "--format", "json").stdout)
    assert by_command["rows"] == json.loads((report / "results.json").read_text("utf-8"))["rows"]
    assert zipfile.ZipFile(user.download("Schedule", tmp_path)).read("data.csv").count(b"\n") == 1 + 4 * 12

    user.step("Design")
    user.press("Enter the scores")
    phases = [row["phase"] for row in scedcore.schedule(saved / "schedule.yaml").rows]
    for row, phase in enumerate(phases[:14], 2):
        expect(user.cell(row, 3)).to_have_text(phase)


def test_work_outlasts_a_crash_and_can_be_deleted(browser, tmp_path):
    with App(tmp_path, ESTEEM) as first:
        user = User(browser, first.first_page)
        user.cell(2, 4).click()
        user.page.keyboard.type("3\n")
        expect(user.output).to_contain_text("from '1' to '3'")
        first.process.kill()
    with App(tmp_path, ESTEEM) as second:
        assert second.token != first.token
        user.visit(second.first_page)
        expect(user.cell(2, 4)).to_have_text("3")
        user.home()
        expect(user.page.get_by_role("complementary")).to_contain_text(str(second.kept))
        user.press("Delete all saved work")
        user.press("Delete", user.page.get_by_role("dialog"))
        expect(user.page.get_by_role("complementary")).to_contain_text("Nothing yet")
        assert list(second.kept.iterdir()) == []
        user.press("Close the app")
        assert second.process.wait(20) == 0
    assert {one.name for one in tmp_path.iterdir()} == {"kept", "errors.txt"}
    assert second.errors == ""
