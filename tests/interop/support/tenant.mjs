// oidc-provider in Entra's place, and a front that lets only its tokens through to the demo service.

import { createRemoteJWKSet, exportJWK, generateKeyPair, jwtVerify } from 'jose';
import { listen, startDemo } from './programs.mjs';

export const PUBLIC_APP = '11111111-aaaa-4aaa-8aaa-111111111111';
export const SECRET_APP = '22222222-bbbb-4bbb-8bbb-222222222222';
export const CERTIFICATE_APP = '33333333-cccc-4ccc-8ccc-333333333333';
/** With the characters that form encoding and connection strings treat specially. */
export const SECRET = 'q8~Zr+v=1&x%2F;k';

const ENDPOINTS = '/7d1e0c52-0000-4000-8000-5a5a5a5a5a5a/oauth2';
const signingKey = await exportJWK((await generateKeyPair('RS256', { extractable: true })).privateKey);

// oidc-provider remarks on each of its development defaults, and on Node.js before 22.
console.info = console.warn = () => {};
const { default: Provider } = await import('oidc-provider');

/**
 * `certificate` is the X509Certificate registered for CERTIFICATE_APP. The result has the environment's `url`, the
 * `grants` that the provider made or refused, and the tokens that the front `admitted`. A check may set `refuses`.
 */
export async function startTenant(scope, { tokenSeconds = 3600, certificate } = {}) {
  const [demo, issuer, front] = await Promise.all([startDemo(scope), listen(scope), listen(scope)]);
  const provider = new Provider(issuer.url, configuration(front.url, tokenSeconds, certificate));
  const tenant = { url: front.url, issuer: issuer.url, demo, provider, grants: [], admitted: [], refuses: () => false };
  provider.on('grant.success', ({ oidc, body }) => tenant.grants.push({ sent: oidc.body, reply: body }));
  provider.on('grant.error', ({ oidc }, { error }) => tenant.grants.push({ sent: oidc.body, error }));
  issuer.server.on('request', provider.callback());

  const keys = createRemoteJWKSet(new URL('/jwks', issuer.url));
  const challenge = `Bearer authorization_uri=${issuer.url}${ENDPOINTS}/authorize, resource_id=${front.url}/`;
  front.server.on('request', async (request, response) => {
    const token = request.headers.authorization?.replace('Bearer ', '');
    const verified = await jwtVerify(token, keys, { issuer: issuer.url, audience: front.url }).catch(() => undefined);
    if (!verified?.payload.scope || (await tenant.refuses(token))) {
      return response.writeHead(401, { 'www-authenticate': challenge }).end();
    }
    tenant.admitted.push({ token, ...verified.payload });
    await passOn(request, response, demo, front.url).catch(() => response.destroy());
  });
  return tenant;
}

async function passOn(request, response, demo, ownUrl) {
  const headers = { ...request.headers, authorization: `Bearer ${demo.token}` };
  const reply = await fetch(demo.url + request.url, { headers });
  const body = (await reply.text()).replaceAll(demo.url, ownUrl);
  response.writeHead(reply.status, { 'content-type': reply.headers.get('content-type') }).end(body);
}

function configuration(resource, tokenSeconds, certificate) {
  const daemon = (client_id, method, proof) => ({
    client_id,
    token_endpoint_auth_method: method,
    grant_types: ['client_credentials'],
    response_types: [],
    ...proof,
  });
  const clients = [
    {
      client_id: PUBLIC_APP,
      application_type: 'native',
      redirect_uris: ['http://localhost'],
      token_endpoint_auth_method: 'none',
      grant_types: ['authorization_code', 'urn:ietf:params:oauth:grant-type:device_code', 'refresh_token'],
    },
    daemon(SECRET_APP, 'client_secret_post', { client_secret: SECRET }),
  ];
  if (certificate) {
    const keys = [certificate.publicKey.export({ format: 'jwk' })];
    clients.push(daemon(CERTIFICATE_APP, 'private_key_jwt', { jwks: { keys } }));
  }
  const scopeFor = ({ clientId }) => `${resource}/${clientId === PUBLIC_APP ? 'user_impersonation' : '.default'}`;
  return {
    clients,
    jwks: { keys: [signingKey] },
    ttl: { AccessToken: tokenSeconds, ClientCredentials: tokenSeconds },
    routes: {
      authorization: `${ENDPOINTS}/v2.0/authorize`,
      device_authorization: `${ENDPOINTS}/v2.0/devicecode`,
      token: `${ENDPOINTS}/v2.0/token`,
    },
    claims: { profile: ['preferred_username'] },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId, preferred_username: accountId }) }),
    features: {
      clientCredentials: { enabled: true },
      deviceFlow: { enabled: true },
      resourceIndicators: {
        defaultResource: () => resource,
        useGrantedResource: () => true,
        getResourceServerInfo: (_context, _resource, client) => ({ scope: scopeFor(client), accessTokenFormat: 'jwt' }),
      },
    },
  };
}
