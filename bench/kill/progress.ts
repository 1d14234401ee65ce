/** The programs of `sandbox/programs.py`, and what a step of each is. */
export const PROGRAMS = {
  git: "Git commits",
  "sqlite-delete": "SQLite rows, rollback journal",
  "sqlite-wal": "SQLite rows, WAL",
  moves: "Rounds of moving files",
  mmap: "Writes through a mapping",
  packages: "Packages installed",
  "dev-server": "Requests to the dev server",
};

/** What a new sandbox found of each program. */
export type Findings = Record<string, { steps: number; damage?: string }>;

/** Holds each new sandbox to the steps that the background programs had been acknowledged for. */
export class Progress {
  /** The last step of each program that must never be lost. */
  readonly owed = new Map<string, number>();
  readonly violations: { program: string; text: string }[] = [];
  audits = 0;

  /** Every program has work to lose, including a package in a project and one in the home folder. */
  get isUnderWay(): boolean {
    return Object.keys(PROGRAMS).every((program) => (this.owed.get(program) ?? 0) >= 2);
  }

  /** Takes the marks `PROGRAM=STEP` of an acknowledged write. Returns whether any of them was news. */
  acknowledge(write: string): boolean {
    const marks = [...write.matchAll(/(\S+)=(\d+)/g)].map(([, program = "", step]) => [program, Number(step)] as const);
    const news = marks.filter(([program, step]) => step > (this.owed.get(program) ?? 0));
    for (const [program, step] of news) this.owed.set(program, step);
    return news.length > 0;
  }

  audit(findings: Findings): void {
    this.audits++;
    for (const program of Object.keys(PROGRAMS)) {
      const { steps, damage } = findings[program] ?? { steps: 0, damage: "It was not audited." };
      const owed = this.owed.get(program) ?? 0;
      const text = damage ?? (steps < owed ? `${owed} steps were acknowledged, and ${steps} came back.` : null);
      if (text !== null) this.violations.push({ program, text });
      // What came back was in a checkpoint, so it must come back again. A loss is counted once.
      this.owed.set(program, steps);
    }
  }

  crashed(output: string): void {
    if (!this.violations.some(({ text }) => text === output)) this.violations.push({ program: "crash", text: output });
  }
}
