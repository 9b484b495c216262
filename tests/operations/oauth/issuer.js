// A real authorization server on loopback, and a user who signs in to it and agrees to everything.

import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

/**
 * Starts oidc-provider with dynamic registration, giving access tokens for any resource.
 * @param {string} algorithm How access tokens are signed, or "opaque".
 * @returns {Promise<{url: string, close: () => void}>}
 */
export async function startIssuer(algorithm) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const pairs = [
    generateKeyPairSync("rsa", { modulusLength: 2048 }),
    generateKeyPairSync("ec", { namedCurve: "P-256" }),
    generateKeyPairSync("ec", { namedCurve: "P-384" }),
    generateKeyPairSync("ed25519"),
  ];
  const scopes = ["notes:read", "notes:write", "notes:admin"];
  const provider = new Provider(url, {
    jwks: { keys: pairs.map(({ privateKey }) => privateKey.export({ format: "jwk" })) },
    cookies: { keys: ["a cookie key for tests"] },
    scopes: ["openid", "offline_access", ...scopes],
    // Otherwise a client is held to the scopes that it registered with, and can never step up.
    extraClientMetadata: {
      properties: ["any"],
      validator: (_context, _key, _value, metadata) => void delete metadata.scope,
    },
    issueRefreshToken: () => true,
    clients: [{ client_id: "notes", client_secret: "a secret: 100%", grant_types: [], response_types: [] }],
    features: {
      registration: { enabled: true },
      introspection: { enabled: true, allowedPolicy: () => true },
      revocation: { enabled: true },
      resourceIndicators: {
        enabled: true,
        useGrantedResource: () => true,
        getResourceServerInfo: (_context, audience) => ({
          audience,
          scope: scopes.join(" "),
          accessTokenFormat: algorithm === "opaque" ? "opaque" : "jwt",
          jwt: { sign: { alg: algorithm } },
        }),
      },
    },
  });
  server.on("request", provider.callback());
  return { url, close: () => server.close().closeAllConnections() };
}

/**
 * Does a browser's part: fills in the issuer's forms, until it is sent back to the client.
 * @param {URL} start The authorization URL.
 * @param {string} user
 * @returns {Promise<URLSearchParams>} The parameters of the callback, which is never fetched.
 */
export async function signIn(start, user) {
  const cookies = new Map();
  let url = start;
  let form;
  for (let step = 0; step < 12; step++) {
    if (url.origin !== start.origin) return url.searchParams;
    const response = await fetch(url, {
      method: form ? "POST" : "GET",
      body: form,
      redirect: "manual",
      headers: { cookie: [...cookies.values()].join("; ") },
    });
    for (const cookie of response.headers.getSetCookie()) {
      cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    }
    const page = await response.text();
    const location = response.headers.get("location");
    const prompt = /name="prompt" value="(\w+)"/.exec(page)?.[1];
    if (!location && !prompt) throw new Error(`the issuer answered ${response.status}: ${page}`);
    form = location ? undefined : new URLSearchParams({ prompt, login: user, password: "any" });
    url = new URL(location ?? url, url);
  }
  throw new Error("signing in did not end");
}
