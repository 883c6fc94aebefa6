// Runs checks one after another, each with a deadline, a folder and servers of its own.

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';

const DEADLINE_SECONDS = 90;
const checks = [];

export function check(name, body) {
  checks.push({ name, body });
}

/** What one check owns. `defer` registers something to stop when the check ends. */
class Scope {
  folder = mkdtempSync(join(tmpdir(), 'dvdelta-interop-'));
  #stops = [() => rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 })];

  defer(stop) {
    this.#stops.unshift(stop);
  }

  close() {
    this.#stops.forEach((stop) => stop());
  }
}

export async function runChecks(filter) {
  const tally = { passed: 0, failed: 0 };
  for (const { name, body } of checks.filter(({ name }) => name.includes(filter))) {
    const scope = new Scope();
    const overdue = new Promise((_, reject) => {
      const timer = setTimeout(reject, DEADLINE_SECONDS * 1000, new Error(`not done in ${DEADLINE_SECONDS} s`));
      scope.defer(() => clearTimeout(timer));
    });
    try {
      await Promise.race([body(scope), overdue]);
      tally.passed += 1;
      console.log(`ok      ${name}`);
    } catch (error) {
      tally.failed += 1;
      console.log(`FAILED  ${name}\n`, error);
    } finally {
      scope.close();
    }
  }
  return tally;
}

/** Polls until `find` gives something, and returns that. */
export async function until(what, find) {
  const deadline = Date.now() + (DEADLINE_SECONDS / 2) * 1000;
  while (Date.now() < deadline) {
    const found = find();
    if (found) return found;
    await pause(20);
  }
  throw new Error(`gave up waiting for ${what}`);
}
