// Someone at a browser, who goes through oidc-provider's own pages.

import assert from 'node:assert/strict';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { until } from './checks.mjs';

export const ACCOUNT = 'dana@fabrikam.example';
const MOST_PAGES = 20;

/** The address that dvdelta gave to the program in BROWSER. */
export async function openedAddress(scope) {
  const note = join(scope.folder, 'address');
  await until('the browser to open', () => existsSync(note));
  const address = new URL(readFileSync(note, 'utf8'));
  rmSync(note);
  return address;
}

/** Signs in and agrees to everything, or declines at the password page. Returns the last page's text. */
export async function visit(address, { declines = false } = {}) {
  let url = new URL(address);
  // Unlike Entra, oidc-provider knows no select_account, and grants offline_access only with this prompt.
  if (url.pathname.endsWith('/authorize')) url.searchParams.set('prompt', 'consent');
  const cookies = new Map();
  let form;
  for (let pages = 0; pages < MOST_PAGES; pages += 1) {
    const headers = { cookie: [...cookies.values()].join('; ') };
    const reply = await fetch(url, { method: form ? 'POST' : 'GET', body: form, headers, redirect: 'manual' });
    for (const [pair] of reply.headers.getSetCookie().map((cookie) => cookie.split(';'))) {
      cookies.set(pair.split('=')[0], pair);
    }
    const page = await reply.text();
    const next = reply.headers.has('location') ? { to: reply.headers.get('location') } : respond(page, declines);
    if (!next) return page;
    [url, form] = [new URL(next.to, url), next.form];
  }
  assert.fail(`the sign-in went on for more than ${MOST_PAGES} pages`);
}

function respond(page, declines) {
  const to = page.match(/<form[^>]* action="([^"]+)"/)?.[1];
  const hidden = [...page.matchAll(/<input type="hidden" name="([^"]+)" value="([^"]*)"/g)];
  const form = new URLSearchParams(hidden.map(([, name, value]) => [name, value]));
  // A page that asks for another device code is the end of the road.
  if (!to || /<input[^>]*type="text"[^>]*name="user_code"/.test(page)) return undefined;
  if (form.get('prompt') !== 'login') return { to, form };
  if (declines) return { to: `${to}/abort` };
  form.set('login', ACCOUNT);
  form.set('password', 'any');
  return { to, form };
}
