"""``fix --ask``: one question at a time, and one key for each answer."""

import sys
from dataclasses import replace
from pathlib import Path

import click

from oddrows.cli.console import note, show
from oddrows.cli.results import show_lines, text_width
from oddrows.compute.atomic import together
from oddrows.findings.answers.decisions import REMOVE, Answer, row_marks, write_answers
from oddrows.findings.fixing import choose_fixes
from oddrows.findings.outcome import Outcome
from oddrows.report.terminal.question import question_lines, suggestion_for
from oddrows.tables.wording import counted

_KEYS = "[f]ine  [o]ther value  [e]mpty  [r]emove row  [s]kip  [u]ndo  [q]uit"


def interview(outcome: Outcome, path: Path, least: float) -> Outcome:
    """Every answer is on the disk before the next question, which it helps to choose."""
    history, skipped = [outcome.decisions], set[tuple[int, str]]()
    note(f"Answers are kept in {path}. Quit when you have had enough.")
    while cell := next((each for each in outcome.questions if each not in skipped), None):
        suggestion = suggestion_for(outcome, *cell)
        show()
        show_lines(question_lines(outcome, *cell, text_width()))
        show(f"{'[y]es, fix it  ' * (suggestion is not None)}{_KEYS}", dim=True)
        key = _key("foersuq" + "y" * (suggestion is not None))
        if key == "q":
            break
        if key == "s":
            skipped.add(cell)
            continue
        if key != "u":
            history.append([*history[-1], _answer(outcome, cell, key, suggestion)])
        elif len(history) > 1:
            history.pop()
        outcome = replace(outcome, decisions=history[-1])
        with together(outcome.table.origin.inputs):
            write_answers(path, outcome.answered)
        ready = counted(len(choose_fixes(outcome, least).changes), "cell")
        show(f"{counted(len(outcome.answered), 'answer')}; {ready} to change.", dim=True)
    show()
    return outcome


def _key(allowed: str) -> str:
    """The end of the input is the end of the questions."""
    while True:
        try:
            key = click.getchar() if sys.stdin.isatty() else sys.stdin.read(1)
        except EOFError:
            return "q"
        if not key or key.lower() in set(allowed):
            return key.lower() or "q"


def _answer(outcome: Outcome, cell: tuple[int, str], key: str, suggestion: str | None) -> Answer:
    row, name = cell
    if key == "r":
        return Answer(row, "", row_marks(outcome.table, [row])[0], REMOVE)
    [value] = outcome.table.text(name, [row])
    if key == "o":
        return Answer(row, name, value, click.prompt("The right value"))
    return Answer(row, name, value, {"y": suggestion or "", "f": value, "e": ""}[key])
