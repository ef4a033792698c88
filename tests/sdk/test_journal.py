import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rubblescope import Journal, JournalError
from rubblescope.coverage import Cell
from support.alerts import alert, finding


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["append", "reopen"]) | st.integers(1, 12), max_size=25))
def test_numbers_have_no_gaps_and_nothing_is_forgotten(steps):
    with tempfile.TemporaryDirectory() as folder:
        journal = Journal(Path(folder, "j"))
        first_id, stored, sent = journal.id, [], set()
        for step in steps:
            if step == "append":
                stored.append(journal.append(finding(site=f"s{len(stored)}")))
            elif step == "reopen":
                journal.close()
                journal = Journal(Path(folder, "j"))
            elif step <= len(stored):
                journal.mark_sent([step])
                sent.add(step)
        with journal:
            assert [(a.journal, a.seq) for a in stored] == [
                (first_id, i + 1) for i in range(len(stored))
            ]
            assert list(journal.alerts(page=2)) == stored
            assert list(journal.alerts(unsent_only=True)) == [
                a for a in stored if a.seq not in sent
            ]
            assert journal.count_unsent() == len(stored) - len(sent)


def test_a_killed_writer_loses_no_alert_that_it_was_given_back(tmp_path):
    script = (
        "import sys; from rubblescope import Journal; from support.alerts import finding\n"
        "journal = Journal(sys.argv[1])\n"
        "for _ in range(100_000): print(journal.append(finding()).seq, flush=True)"
    )
    command = [sys.executable, "-c", script, tmp_path / "j"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[1]) as writer:
        confirmed = [int(writer.stdout.readline()) for _ in range(40)]
        writer.kill()
        confirmed += map(int, writer.stdout)
    with Journal(tmp_path / "j") as journal:
        assert [alert.seq for alert in journal.alerts()][: len(confirmed)] == confirmed


def test_two_runs_cannot_share_a_journal(tmp_path):
    with Journal(tmp_path / "j"), pytest.raises(JournalError, match="in use"):
        Journal(tmp_path / "j")


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("PRAGMA user_version = 3", "format is 3"), ("PRAGMA application_id = 7", "another program")],
)
def test_a_database_that_is_not_ours_to_write_is_refused(tmp_path, statement, cause):
    Journal(tmp_path / "j").close()
    with closing(sqlite3.connect(tmp_path / "j")) as database:
        database.execute(statement)
    with pytest.raises(JournalError, match=cause):
        Journal(tmp_path / "j")


def test_a_damaged_file_is_refused_and_left_as_it_is(tmp_path):
    (tmp_path / "j").write_text("not a database" * 99)
    with pytest.raises(JournalError, match="not a database"):
        Journal(tmp_path / "j")
    assert (tmp_path / "j").read_text() == "not a database" * 99


def test_a_site_keeps_its_last_alert_and_its_best_picture(tmp_path):
    with Journal(tmp_path / "j") as journal:
        journal.append(finding(), 15, b"first")
        journal.append(finding(site="other", incident="last-week"))
        update = journal.append(finding(event="update"), 16)
        assert journal.picture(update.site) == b"first"
        journal.revise_site(update.site, 17, b"better")
        journal.add_coverage("drill", [Cell(1, 2), Cell(1, 2)])
    with Journal(tmp_path / "j") as journal:
        assert journal.incidents() == ["drill", "last-week"]
        assert journal.sites("drill") == [(update, 17)]
        assert (journal.picture(update.site), journal.picture("other")) == (b"better", None)
        assert (journal.coverage("drill"), journal.coverage("last-week")) == ([(1, 2)], [])


def test_a_journal_of_format_1_opens_whole(tmp_path):
    old = alert().to_geojson().replace(',"test":false', "")
    with closing(sqlite3.connect(tmp_path / "j")) as database:
        database.executescript(f"""
            PRAGMA application_id = 1381198446; PRAGMA user_version = 1;
            CREATE TABLE journal (id TEXT NOT NULL); INSERT INTO journal VALUES ('j1');
            CREATE TABLE alerts (
                seq INTEGER PRIMARY KEY, payload TEXT NOT NULL, sent INTEGER NOT NULL DEFAULT 0
            );
            INSERT INTO alerts VALUES (1, '{old}', 0);
        """)
    with Journal(tmp_path / "j") as journal:
        assert (list(journal.alerts()), journal.count_unsent()) == ([alert()], 1)
        assert journal.sites("drill") == [(alert(), 0)]
        assert journal.append(finding()).seq == 2
