export const EXIT = { ok: 0, failed: 1, interrupted: 130, brokenPipe: 141 } as const;
