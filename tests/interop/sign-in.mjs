// Each way of signing in, against oidc-provider.

import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { decodeProtectedHeader } from 'jose';
import { check, until } from './support/checks.mjs';
import { ACCOUNT, openedAddress, visit } from './support/person.mjs';
import { dvdelta } from './support/programs.mjs';
import { CERTIFICATE_APP, PUBLIC_APP, SECRET, SECRET_APP, startTenant } from './support/tenant.mjs';

const PFX_PASSWORD = 'pfx pass';

const login = (scope, tenant, app, options, variables) =>
  dvdelta(scope, `login --env ${tenant.url} --name uat --client-id ${app} ${options}`, variables);

/** Each token request's grant type, or its error where it was refused. */
const outcomes = (tenant) => tenant.grants.map(({ sent, error }) => error ?? sent.grant_type);

function assertNotSignedIn(scope, tenant) {
  assert.deepEqual(tenant.admitted, []);
  assert(!existsSync(join(scope.folder, 'settings.toml')), 'a profile was saved');
}

async function browserLogin(scope, tenant, behaviour) {
  const program = login(scope, tenant, PUBLIC_APP, '--method browser');
  await visit(await openedAddress(scope), behaviour);
  return program;
}

check('browser: signs in with PKCE, and offers the same account next time', async (scope) => {
  const tenant = await startTenant(scope);
  await (await browserLogin(scope, tenant)).succeeds();
  assert.deepEqual(outcomes(tenant), ['authorization_code']);
  assert.equal(tenant.admitted[0].sub, ACCOUNT);
  const [profile] = await dvdelta(scope, 'environments --format jsonl').rows();
  assert.deepEqual(profile, { name: 'uat', url: tenant.url, method: 'browser', account: ACCOUNT });

  dvdelta(scope, 'login --env uat');
  assert.equal((await openedAddress(scope)).searchParams.get('login_hint'), ACCOUNT);
});

check('browser: a declined sign-in saves nothing', async (scope) => {
  const tenant = await startTenant(scope);
  await (await browserLogin(scope, tenant, { declines: true })).fails(/declined.*access_denied/);
  assertNotSignedIn(scope, tenant);
});

check('browser: a code for another state is ignored, and one for another challenge is refused', async (scope) => {
  const tenant = await startTenant(scope);
  const program = login(scope, tenant, PUBLIC_APP, '--method browser');
  const address = await openedAddress(scope);
  const altered = (name) => {
    const url = new URL(address);
    url.searchParams.set(name, 'A'.repeat(43));
    return url;
  };
  assert.match(await visit(altered('state')), /not waiting for this sign-in/);
  await visit(altered('code_challenge'));
  await program.fails(/invalid_grant/);
  assert.deepEqual(outcomes(tenant), ['invalid_grant']);
  assertNotSignedIn(scope, tenant);
});

check('refresh: a 401 brings one renewal', async (scope) => {
  const tenant = await startTenant(scope);
  tenant.refuses = (token) => token === tenant.grants[0].reply.access_token;
  await (await browserLogin(scope, tenant)).succeeds();
  assert.deepEqual(outcomes(tenant), ['authorization_code', 'refresh_token']);
  assert.equal(tenant.admitted[0].token, tenant.grants[1].reply.access_token);
});

check('refresh: a token near its end is renewed, each time with the newest refresh token', async (scope) => {
  const tenant = await startTenant(scope, { tokenSeconds: 120 });
  await (await browserLogin(scope, tenant)).succeeds();
  assert.deepEqual(outcomes(tenant).slice(0, 3), ['authorization_code', 'refresh_token', 'refresh_token']);
  const [first, second, third] = tenant.grants;
  assert.notEqual(second.reply.refresh_token, first.reply.refresh_token);
  assert.equal(third.sent.refresh_token, second.reply.refresh_token);
});

check('refresh: a second 401 ends the attempt', async (scope) => {
  const tenant = await startTenant(scope);
  tenant.refuses = () => true;
  await (await browserLogin(scope, tenant)).fails(/did not accept the sign-in/);
  assert.deepEqual(outcomes(tenant), ['authorization_code', 'refresh_token']);
});

check('refresh: a revoked refresh token asks for a new sign-in', async (scope) => {
  const tenant = await startTenant(scope);
  tenant.refuses = async () => {
    await (await tenant.provider.RefreshToken.find(tenant.grants[0].reply.refresh_token))?.destroy();
    return true;
  };
  await (await browserLogin(scope, tenant)).fails(/new sign-in.*invalid_grant/);
  assert.deepEqual(outcomes(tenant), ['authorization_code', 'invalid_grant']);
});

async function deviceLogin(scope, tenant) {
  const program = login(scope, tenant, PUBLIC_APP, '--method device-code');
  const [, page, code] = await program.prints(/Open (\S+) and enter the code (\S+)\n/);
  return { program, address: `${page}?user_code=${code}` };
}

check('device code: polls until the user has signed in, and can then renew', async (scope) => {
  const tenant = await startTenant(scope);
  tenant.refuses = () => !outcomes(tenant).includes('refresh_token');
  const { program, address } = await deviceLogin(scope, tenant);
  await until('the first poll', () => outcomes(tenant).includes('authorization_pending'));
  await visit(address);
  await program.succeeds();
  assert.equal(tenant.admitted[0].sub, ACCOUNT);
});

check('device code: a declined sign-in ends the polling', async (scope) => {
  const tenant = await startTenant(scope);
  const { program, address } = await deviceLogin(scope, tenant);
  await visit(address, { declines: true });
  await program.fails(/declined.*access_denied/);
  assertNotSignedIn(scope, tenant);
});

check('client secret: signs in, and the profile then serves other commands', async (scope) => {
  const tenant = await startTenant(scope);
  await login(scope, tenant, SECRET_APP, '--method client-secret', { DVDELTA_SECRET: SECRET }).succeeds();
  const tables = await dvdelta(scope, 'tables --env uat', { DVDELTA_SECRET: SECRET }).succeeds();
  assert.match(tables.stdout, /account/);
  assert.equal(tenant.admitted.at(-1).client_id, SECRET_APP);
  assert(!readFileSync(join(scope.folder, 'settings.toml'), 'utf8').includes(SECRET));
});

check('client secret: a connection string takes a baseline and a fetch, renewing between pages', async (scope) => {
  const tenant = await startTenant(scope);
  tenant.refuses = (token) => tenant.admitted.filter((seen) => seen.token === token).length >= 8;
  const DVDELTA_CONNECTION = `AuthType=ClientSecret;Url=${tenant.url};ClientId=${SECRET_APP};ClientSecret="${SECRET}"`;
  const run = (command) => dvdelta(scope, `${command} --session uat.dvdelta`, { DVDELTA_CONNECTION });
  await run('baseline account --columns name,fax --page-size 3').succeeds();
  assert(tenant.grants.length > 2, 'the token was not renewed');
  await tenant.demo.experiment('save-unchanged');
  assert.deepEqual((await run('fetch --format jsonl').rows()).map(({ kind }) => kind), ['unchanged']);
});

check('client secret: a wrong one is refused and not shown', async (scope) => {
  const [tenant, wrong] = [await startTenant(scope), 'not-the-right-value'];
  const program = login(scope, tenant, SECRET_APP, '--method client-secret', { DVDELTA_SECRET: wrong });
  await program.fails(/refused the app.*invalid_client/);
  assert(!program.stderr.includes(wrong));
  assertNotSignedIn(scope, tenant);
});

/** Has openssl write NAME.pem and NAME.pfx, and work out the thumbprint. */
function makeCertificate(scope, name) {
  const shell = (script) => execSync(script, { cwd: scope.folder, stdio: 'pipe' });
  shell(`openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -days 1 -keyout ${name}.key -out ${name}.crt`);
  shell(`cat ${name}.key ${name}.crt > ${name}.pem`);
  shell(`openssl pkcs12 -export -in ${name}.pem -out ${name}.pfx -passout 'pass:${PFX_PASSWORD}'`);
  return {
    certificate: new X509Certificate(shell(`cat ${name}.crt`)),
    thumbprint: shell(`openssl x509 -in ${name}.crt -outform der | openssl dgst -sha256 -binary`).toString('base64url'),
  };
}

for (const format of ['pem', 'pfx']) {
  const variables = format === 'pfx' ? { DVDELTA_SECRET: PFX_PASSWORD } : {};

  check(`certificate: a ${format} file signs in and renews, under the thumbprint that openssl gives`, async (scope) => {
    const { certificate, thumbprint } = makeCertificate(scope, 'app');
    const tenant = await startTenant(scope, { certificate });
    // The provider refuses an assertion that it has seen before.
    tenant.refuses = () => tenant.grants.length < 2;
    await login(scope, tenant, CERTIFICATE_APP, `--certificate app.${format}`, variables).succeeds();
    assert.deepEqual(outcomes(tenant), ['client_credentials', 'client_credentials']);
    const header = decodeProtectedHeader(tenant.grants[0].sent.client_assertion);
    assert.deepEqual(header, { alg: 'PS256', typ: 'JWT', 'x5t#S256': thumbprint });
    assert.match((await dvdelta(scope, 'tables --env uat', variables).succeeds()).stdout, /account/);
  });

  check(`certificate: a ${format} file that is not registered is refused`, async (scope) => {
    const tenant = await startTenant(scope, makeCertificate(scope, 'app'));
    makeCertificate(scope, 'other');
    await login(scope, tenant, CERTIFICATE_APP, `--certificate other.${format}`, variables).fails(/invalid_client/);
    assertNotSignedIn(scope, tenant);
  });
}

check('certificate: a wrong pfx password sends nothing', async (scope) => {
  const tenant = await startTenant(scope, makeCertificate(scope, 'app'));
  const program = login(scope, tenant, CERTIFICATE_APP, '--certificate app.pfx', { DVDELTA_SECRET: 'wrong' });
  await program.fails(/password is wrong/);
  assert.deepEqual(tenant.grants, []);
});

check('supplied token: one that the provider did not issue is refused', async (scope) => {
  const tenant = await startTenant(scope);
  const program = dvdelta(scope, `tables --env ${tenant.url}`, { DVDELTA_TOKEN: tenant.demo.token });
  await program.fails(/refused the supplied token/);
});
