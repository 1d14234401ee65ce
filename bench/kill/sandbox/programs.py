"""The programs that run in the background of the kill benchmark: programs.py audit | start

Each does numbered steps, and marks a step only once it is complete. In a new sandbox, before any of them writes,
`audit` checks their files as one would after a power cut, and tells the site how many steps it found.
It is Python because Node cannot map a file.
"""

import json
import mmap
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from itertools import count
from pathlib import Path

WORKSPACE = Path("/workspace")
LIVE = Path("/dev/shm/programs")


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, f"{' '.join(map(str, command[:2]))}: {(done.stderr or done.stdout).strip()}"
    return done.stdout.strip()


def replace(path, text, draft):
    draft.write_text(str(text))
    draft.replace(path)


class Program:
    """`create` fills a new folder. `audit` returns the number of complete steps, and raises if anything is damaged."""

    pause = 0.02

    def __init__(self, name, parent=WORKSPACE):
        self.name = name
        self.folder = parent / name

    def create(self, folder):
        (folder / "steps").write_text("0")

    def open(self):
        pass

    def counted(self):
        return int((self.folder / "steps").read_text())

    def count(self, step):
        replace(self.folder / "steps", step, self.folder / "steps.new")


class Git(Program):
    pause = 0.04

    def create(self, folder):
        run("git", "init", "-q", cwd=folder)
        run("git", "config", "maintenance.auto", "false", cwd=folder)
        run("git", "commit", "-q", "--allow-empty", "-m", "0", cwd=folder)

    def git(self, *words):
        return run("git", *words, cwd=self.folder)

    def step(self, step):
        for number in random.sample(range(30), 3):
            (self.folder / f"module-{number}.js").write_text(f"export const step = {step}; // {os.urandom(99).hex()}\n")
        self.git("add", "-A")
        self.git("commit", "-qm", str(step))
        if step % 40 == 0:
            self.git("repack", "-dq", "--geometric=2")

    def audit(self):
        # Git leaves its locks behind at a power cut too, and asks the user to delete them.
        for lock in self.folder.glob(".git/**/*.lock"):
            lock.unlink()
        self.git("fsck", "--full", "--no-dangling")
        steps = self.git("log", "--reverse", "--format=%s").split()
        assert steps == [str(step) for step in range(len(steps))], "The commits are out of order."
        return len(steps) - 1


class Sqlite(Program):
    """Each transaction adds a row, and moves money between accounts that lie on many pages."""

    ACCOUNTS = 2000

    def __init__(self, journal):
        super().__init__(f"sqlite-{journal}")
        self.journal = journal

    def create(self, folder):
        with closing(sqlite3.connect(folder / "bank.db")) as db:
            db.executescript(f"""
                PRAGMA journal_mode = {self.journal};
                CREATE TABLE steps (step INTEGER PRIMARY KEY);
                CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance INTEGER, note TEXT);
                CREATE INDEX by_note ON accounts (note);""")
            with db:
                db.executemany("INSERT INTO accounts VALUES (?, 0, hex(randomblob(100)))", zip(range(self.ACCOUNTS)))

    def open(self):
        self.db = sqlite3.connect(self.folder / "bank.db")
        # Pages reach the file before their commit, and the log is often copied back into it.
        self.db.executescript("PRAGMA cache_size = 5; PRAGMA wal_autocheckpoint = 30")

    def step(self, step):
        change = "UPDATE accounts SET balance = balance + ?, note = hex(randomblob(100)) WHERE id = ?"
        with self.db:
            self.db.execute("INSERT INTO steps VALUES (?)", [step])
            for amount in [step, -step] * 3:
                self.db.execute(change, [amount, random.randrange(self.ACCOUNTS)])
                time.sleep(0.002)

    def audit(self):
        with closing(sqlite3.connect(self.folder / "bank.db")) as db:
            (verdict,) = db.execute("PRAGMA integrity_check(1)").fetchone()
            assert verdict == "ok", f"integrity_check: {verdict}"
            assert db.execute("PRAGMA journal_mode").fetchone() == (self.journal,), "The journal mode has changed."
            assert db.execute("SELECT sum(balance) FROM accounts").fetchone() == (0,), "A transaction is half applied."
            rows, last = db.execute("SELECT count(*), coalesce(max(step), 0) FROM steps").fetchone()
            assert rows == last, f"{last - rows} rows are missing."
            return rows


class Moves(Program):
    """Files move between two folders, and one of those is itself renamed."""

    NAMES = [f"file-{number}" for number in range(100)]
    pause = 0.005

    def create(self, folder):
        super().create(folder)
        (folder / "a").mkdir()
        (folder / "z-0").mkdir()
        for name in self.NAMES:
            (folder / "a" / name).write_text(name)

    def step(self, step):
        (other,) = self.folder.glob("z-*")
        for name in random.sample(self.NAMES, 5):
            here, there = self.folder / "a" / name, other / name
            here.rename(there) if here.exists() else there.rename(here)
        if step % 10 == 0:
            other.rename(self.folder / f"z-{step}")
        self.count(step)

    def audit(self):
        files = list(self.folder.glob("*/file-*"))
        names = {file.name for file in files}
        missing, doubled = len(set(self.NAMES) - names), len(files) - len(names)
        assert missing == doubled == 0, f"{missing} files are missing, and {doubled} are there twice."
        assert all(file.read_text() == file.name for file in files), "A file has the wrong content."
        assert len(list(self.folder.glob("z-*"))) == 1, "The folder that moves is not there exactly once."
        return self.counted()


class Mapping(Program):
    """A write to a mapped page that is already dirty changes none of the file's times."""

    def create(self, folder):
        (folder / "counters").write_bytes(bytes(256 * 1024))

    def open(self):
        with open(self.folder / "counters", "r+b") as file:
            self.counters = memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")

    def step(self, step):
        self.counters[0] = step
        self.counters[-1] = step

    def audit(self):
        counters = memoryview((self.folder / "counters").read_bytes()).cast("Q")
        assert counters[0] - counters[-1] in (0, 1), "Its first and last page are from different moments."
        return counters[-1]


class Packages(Program):
    """Step N installs the package tool-N: in a project if N is odd, and else in the home folder."""

    KEPT = 6
    HOME = Path.home() / ".local"
    pause = 2

    def command(self, step):
        bin_folder = self.folder / str(step) / "node_modules/.bin" if step % 2 else self.HOME / "bin"
        return bin_folder / f"tool-{step}"

    def remove(self, step):
        self.command(step).unlink(missing_ok=True)
        for folder in (self.folder / str(step), self.HOME / f"lib/node_modules/tool-{step}"):
            shutil.rmtree(folder, ignore_errors=True)

    def step(self, step):
        # An earlier try may have been cut off.
        self.remove(step)
        place = ["--prefix", self.folder / str(step)] if step % 2 else ["--global", "--prefix", self.HOME]
        quiet = ["--no-audit", "--no-fund", "--no-update-notifier"]
        run("npm", "install", f"tool-{step}", "--registry=http://site.test/registry/", *place, *quiet)
        self.count(step)
        self.remove(step - self.KEPT)

    def audit(self):
        last = self.counted()
        for step in range(max(1, last - self.KEPT + 1), last + 1):
            assert run(self.command(step)) == f"tool-{step} works", f"tool-{step} does not work."
        return last


class DevServer(Program):
    """A step is a request to the server, which keeps its log and its build under /tmp."""

    pause = 0.05

    def create(self, folder):
        (folder / "requests.log").touch()

    def open(self):
        subprocess.Popen(["node", WORKSPACE / "dev-server.mjs", WORKSPACE / "git"], cwd=self.folder)

    def step(self, step):
        while True:
            try:
                with closing(HTTPConnection("127.0.0.1", 5173)) as connection:
                    connection.request("GET", f"/{step}")
                    assert connection.getresponse().status == 200
                    return
            except ConnectionRefusedError:
                time.sleep(self.pause)

    def audit(self):
        lines = (self.folder / "requests.log").read_text().split()
        assert lines == [f"/{step + 1}" for step in range(len(lines))], "Its log has a gap or a repeat."
        return len(lines)


PROGRAMS = [
    Git("git"),
    Sqlite("delete"),
    Sqlite("wal"),
    Moves("moves"),
    Mapping("mmap"),
    Packages("packages"),
    DevServer("dev-server", Path("/tmp")),
]


def audit():
    findings = {}
    for program in PROGRAMS:
        try:
            findings[program.name] = {"steps": program.audit() if program.folder.exists() else 0}
        except Exception as error:
            findings[program.name] = {"steps": 0, "damage": str(error)[:200] or repr(error)}
    run("curl", "-fsSG", "http://site.test/audited", "--data-urlencode", f"findings={json.dumps(findings)}")
    # A damaged program starts afresh, so that the rest of the run still tests it.
    for program in PROGRAMS:
        if "damage" in findings[program.name]:
            shutil.rmtree(program.folder)
    (LIVE / "marks").mkdir(parents=True)
    (LIVE / "findings").write_text(json.dumps(findings))


def work(program, done):
    os.setsid()
    os.nice(10)
    errors = os.open(LIVE / "errors", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(errors, 1)
    os.dup2(errors, 2)
    program.open()
    for step in count(done + 1):
        program.step(step)
        replace(LIVE / "marks" / program.name, step, LIVE / program.name)
        time.sleep(program.pause)


def start():
    findings = json.loads((LIVE / "findings").read_text())
    for program in PROGRAMS:
        if not program.folder.exists():
            draft = program.folder.with_suffix(".new")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            program.create(draft)
            draft.rename(program.folder)
    for program in PROGRAMS:
        if os.fork() == 0:
            work(program, findings[program.name]["steps"])


{"audit": audit, "start": start}[sys.argv[1]]()
