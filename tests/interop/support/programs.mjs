// Child processes and loopback servers that end with their check.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';
import { until } from './checks.mjs';

export class Program {
  stdout = '';
  stderr = '';
  code;

  constructor(scope, file, args, env) {
    const child = spawn(file, args, { cwd: scope.folder, env, stdio: ['ignore', 'pipe', 'pipe'] });
    child.stdout.setEncoding('utf8').on('data', (text) => (this.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    child.on('error', (error) => (this.stderr += error));
    child.on('close', (code, signal) => (this.code = code ?? signal));
    scope.defer(() => child.kill('SIGKILL'));
  }

  /** The match, once the program has printed `pattern`. */
  prints(pattern) {
    return until(pattern, () => {
      const found = this.stdout.match(pattern) ?? this.stderr.match(pattern);
      assert(found || this.code === undefined, `it ended without printing ${pattern}:\n${this.stderr}`);
      return found;
    });
  }

  async succeeds() {
    await this.#ends(0);
    return this;
  }

  async fails(pattern) {
    await this.#ends(1);
    assert.match(this.stderr, pattern);
    assert.match(this.stderr, /^hint: /m);
    return this;
  }

  async rows() {
    await this.succeeds();
    return this.stdout.split('\n').filter(Boolean).map((line) => JSON.parse(line));
  }

  async #ends(code) {
    await until('the program to end', () => this.code !== undefined);
    assert.equal(this.code, code, `it ended with ${this.code}:\n${this.stderr}`);
  }
}

export function beside(name) {
  return fileURLToPath(new URL(name, import.meta.url));
}

/** Runs the binary apart from this machine's proxy, browser, settings and credential store. */
export function dvdelta(scope, command, variables = {}) {
  const own = { DVDELTA_HOME: scope.folder, XDG_RUNTIME_DIR: scope.folder, BROWSER: beside('note-address') };
  return new Program(scope, process.env.DVDELTA, command.split(' '), { PATH: process.env.PATH, ...own, ...variables });
}

export async function startDemo(scope) {
  const [, url, token] = await dvdelta(scope, 'demo --serve').prints(/URL=(.+)\nDVDELTA_TOKEN=(.+)\n/);
  const experiment = async (name) => {
    const request = { method: 'POST', headers: { authorization: `Bearer ${token}` } };
    assert.equal((await fetch(`${url}/demo/experiments/${name}`, request)).status, 200);
  };
  return { url, token, experiment };
}

export async function listen(scope) {
  const server = createServer().listen(0, '127.0.0.1');
  scope.defer(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}
