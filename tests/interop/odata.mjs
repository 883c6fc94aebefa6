// Baselines and deltas from odatapy, an OData 4 server.

import assert from 'node:assert/strict';
import { check } from './support/checks.mjs';
import { Program, beside, dvdelta } from './support/programs.mjs';

const id = (number) => `00000000-0000-4000-8000-${String(number).padStart(12, '0')}`;
const verdicts = (changes) => Object.fromEntries(changes.map((it) => [it.id, [it.kind, it.detail].join(' ').trim()]));

/** Seven bikes, tracked in pages of three, with `shelf` not fetched. */
async function trackBikes(scope) {
  const variables = { ...process.env, PYTHONPATH: beside('../python') };
  const server = new Program(scope, 'python3', [beside('odata_server.py')], variables);
  const [, url] = await server.prints(/URL=(.+)\n/);
  const write = async (method, path, row) => {
    const request = { method, headers: { 'content-type': 'application/json' }, body: JSON.stringify(row) };
    const reply = await fetch(`${url}/api/data/v9.2/bikes${path}`, request);
    assert(reply.ok, await reply.text());
  };
  const shop = {
    server,
    create: (n) => write('POST', '', { bikeid: id(n), name: `Bike ${n}`, colour: 'red', price: 100.5, shelf: 'A' }),
    update: (n, values) => write('PATCH', `(${id(n)})`, values),
    remove: (n) => write('DELETE', `(${id(n)})`),
    run: (command) => dvdelta(scope, `${command} --session shop.dvdelta`, { DVDELTA_TOKEN: 'unchecked' }),
  };
  for (let n = 1; n <= 7; n += 1) await shop.create(n);
  await shop.run(`baseline bike --env ${url} --columns name,colour,price --page-size 3`).succeeds();
  return shop;
}

check('odatapy: a paged baseline and a delta give all four verdicts', async (scope) => {
  const shop = await trackBikes(scope);
  await shop.server.prints(/skiptoken/);
  await shop.create(8);
  await shop.update(1, { price: 120.25, colour: null });
  await shop.update(4, { shelf: 'B' });
  await shop.remove(7);

  const changes = await shop.run('fetch --format jsonl').rows();
  const kinds = Object.fromEntries(changes.map((change) => [change.id, change.kind]));
  assert.deepEqual(kinds, { [id(8)]: 'created', [id(1)]: 'updated', [id(4)]: 'unchanged', [id(7)]: 'deleted' });
  const of = (n) => changes.find((change) => change.id === id(n));
  assert.deepEqual(of(1).changes, { colour: { old: 'red', new: null }, price: { old: 100.5, new: 120.25 } });
  assert.equal(of(7).record.name, 'Bike 7');
  assert.deepEqual(await shop.run('fetch --format jsonl').rows(), []);
});

check('odatapy: several writes to a row give one change, and a resync then finds nothing missed', async (scope) => {
  const shop = await trackBikes(scope);
  await shop.update(2, { colour: 'blue' });
  await shop.update(2, { colour: 'green' });
  await shop.create(9);
  await shop.remove(9);

  const changes = await shop.run('fetch --format jsonl').rows();
  assert.deepEqual(verdicts(changes), { [id(2)]: 'updated', [id(9)]: 'deleted never-seen' });
  assert.deepEqual(changes.find((change) => change.id === id(2)).changes, { colour: { old: 'red', new: 'green' } });
  assert.deepEqual(await shop.run('resync --format jsonl').rows(), []);
});
