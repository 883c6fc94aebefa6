// DynamicsWebApi, a Dataverse client, against the demo service: does the simulation pass for the real thing?

import assert from 'node:assert/strict';
import { DynamicsWebApi } from 'dynamics-web-api';
import { check } from './support/checks.mjs';
import { dvdelta, startDemo } from './support/programs.mjs';

const TRACKED = { collection: 'accounts', select: ['name', 'fax', '_ownerid_value'], trackChanges: true };

// DynamicsWebApi would send even loopback requests to this proxy.
delete process.env.http_proxy;

async function connect(scope, token) {
  const demo = await startDemo(scope);
  return { demo, api: new DynamicsWebApi({ serverUrl: demo.url, onTokenRefresh: async () => token ?? demo.token }) };
}

check('DynamicsWebApi: reads the user, tables, columns and choices', async (scope) => {
  const { api } = await connect(scope);
  assert.match((await api.callFunction('WhoAmI')).UserId, /^[0-9a-f-]{36}$/);

  const select = ['LogicalName', 'EntitySetName', 'PrimaryIdAttribute'];
  const tables = await api.retrieveEntities({ select, filter: 'ChangeTrackingEnabled eq true' });
  const account = tables.value.find((table) => table.LogicalName === 'account');
  assert.deepEqual([account.EntitySetName, account.PrimaryIdAttribute], ['accounts', 'accountid']);

  const entityKey = "LogicalName='account'";
  const columns = await api.retrieveAttributes({ entityKey, select: ['LogicalName', 'AttributeTypeName'] });
  assert.equal(columns.value.find((column) => column.LogicalName === 'ownerid').AttributeTypeName.Value, 'OwnerType');

  const castType = 'Microsoft.Dynamics.CRM.StateAttributeMetadata';
  const expand = [{ property: 'OptionSet' }];
  const states = await api.retrieveAttributes({ entityKey, castType, select: ['LogicalName'], expand });
  assert.equal(states.value[0].OptionSet.Options[0].Label.UserLocalizedLabel.Label, 'Active');
});

check('DynamicsWebApi: pages a tracked read, with labels, to a delta link on the last page only', async (scope) => {
  const { api } = await connect(scope);
  const request = { ...TRACKED, maxPageSize: 10, includeAnnotations: '*' };
  const first = await api.retrieveMultiple(request);
  assert.deepEqual([first.value.length, typeof first.oDataNextLink, first.oDataDeltaLink], [10, 'string', undefined]);
  assert.match(first.value[0]._ownerid_value_Formatted, /\w/);
  assert.match(first.value[0]._ownerid_value_LogicalName, /^(systemuser|team)$/);

  const [paged, whole] = [await api.retrieveAll(request), await api.retrieveMultiple(TRACKED)];
  const ids = ({ value }) => value.map((row) => row.accountid).sort();
  assert(whole.value.length > 20);
  assert.deepEqual(ids(paged), ids(whole));
  assert.match(paged.oDataDeltaLink, /\$deltatoken=/);
});

check('DynamicsWebApi: follows a delta link to the rows that dvdelta reports', async (scope) => {
  const { api, demo } = await connect(scope);
  const run = (command) => dvdelta(scope, `${command} --session demo.dvdelta`, { DVDELTA_TOKEN: demo.token });
  await run(`baseline account --env ${demo.url} --columns name,fax`).succeeds();
  const { oDataDeltaLink } = await api.retrieveAll(TRACKED);
  await demo.experiment('busy-morning?table=account');

  const delta = await api.retrieveMultiple(TRACKED, oDataDeltaLink);
  const seen = delta.value.map((row) => (row.reason === 'deleted' ? `-${row.id}` : row.accountid));
  const reported = (await run('fetch --format jsonl').rows()).map(({ id, kind }) => (kind === 'deleted' ? `-${id}` : id));
  assert.equal(seen.length, 5);
  assert.deepEqual(seen.sort(), reported.sort());
  assert.deepEqual((await api.retrieveMultiple(TRACKED, delta.oDataDeltaLink)).value, []);
});

check('DynamicsWebApi: reads each refusal as a Dataverse error', async (scope) => {
  const { api, demo } = await connect(scope);
  const unknown = { status: 400, code: '0x80060888', message: /Could not find a property named 'ownerid2'/ };
  await assert.rejects(api.retrieveMultiple({ ...TRACKED, select: ['ownerid2'] }), unknown);
  await assert.rejects(api.retrieveMultiple({ ...TRACKED, top: 1 }), { status: 400, message: /\$top.*Change Tracking/ });

  const { oDataDeltaLink } = await api.retrieveAll(TRACKED);
  await demo.experiment('expire-link');
  await assert.rejects(api.retrieveMultiple(TRACKED, oDataDeltaLink), { code: '0x80044352' });
  await assert.rejects((await connect(scope, 'wrong')).api.callFunction('WhoAmI'), { status: 401 });
});
