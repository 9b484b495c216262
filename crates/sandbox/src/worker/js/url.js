// The everyday parts of `URL` and `URLSearchParams`, after RFC 3986. Host names are not converted
// to Punycode.

/** @param {string} text */
const encodeField = (text) =>
  encodeURIComponent(text.toWellFormed())
    .replace(/[!'()~]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`)
    .replaceAll("%20", "+");

/** @param {string} text */
const decodeField = (text) =>
  text.replaceAll("+", " ").replace(/(%[\da-f]{2})+/gi, (run) => {
    try {
      return decodeURIComponent(run);
    } catch {
      return "\uFFFD";
    }
  });

/** @param {string} text */
const escaped = (text) => text.toWellFormed().replace(/[^!-~]+|["<>]/g, encodeURIComponent);

/**
 * @param {string} query
 * @returns {string[][]}
 */
const fields = (query) =>
  query.replace(/^\?/, "").split("&").filter(Boolean).map((field) => {
    const [name, ...value] = field.split("=");
    return [decodeField(name), decodeField(value.join("="))];
  });

export class URLSearchParams {
  /** @type {string[][]} */
  #pairs;
  #changed;

  /**
   * @param {string | Iterable<unknown[]> | Record<string, unknown>} from
   * @param {(query: string) => void} [changed] Tells the URL that owns these parameters.
   */
  constructor(from = "", changed) {
    this.#changed = changed;
    if (typeof from === "string") this.#pairs = fields(from);
    else this.#pairs = (Symbol.iterator in from ? [...from] : Object.entries(from)).map((pair) => pair.map(String));
  }

  /** @param {string[][]} pairs */
  #replace(pairs) {
    this.#pairs = pairs;
    this.#changed?.(this.toString());
  }

  get size() {
    return this.#pairs.length;
  }

  /** @param {string} name */
  getAll(name) {
    return this.#pairs.filter(([key]) => key === String(name)).map(([, value]) => value);
  }

  /** @param {string} name */
  get(name) {
    return this.getAll(name)[0] ?? null;
  }

  /** @param {string} name */
  has(name) {
    return this.get(name) !== null;
  }

  /** @type {(name: string, value: unknown) => void} */
  append = (name, value) => this.#replace([...this.#pairs, [String(name), String(value)]]);

  /** @type {(name: string, value: unknown) => void} */
  set = (name, value) => {
    const first = this.#pairs.find(([key]) => key === String(name));
    if (!first) return this.append(name, value);
    first[1] = String(value);
    this.#replace(this.#pairs.filter((pair) => pair === first || pair[0] !== first[0]));
  };

  /** @param {string} name */
  delete(name) {
    this.#replace(this.#pairs.filter(([key]) => key !== String(name)));
  }

  sort() {
    this.#replace(this.#pairs.toSorted(([a], [b]) => Number(a > b) - Number(a < b)));
  }

  /** @param {(value: string, name: string) => void} visit */
  forEach(visit) {
    for (const [name, value] of this) visit(value, name);
  }

  keys() {
    return this.#pairs.map(([name]) => name).values();
  }

  values() {
    return this.#pairs.map(([, value]) => value).values();
  }

  entries() {
    return this.#pairs.map((pair) => [...pair]).values();
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  toString() {
    return this.#pairs.map((pair) => pair.map(encodeField).join("=")).join("&");
  }
}

const REFERENCE = /^([a-z][a-z\d+.-]*:)?(?:\/\/([^/?#]*))?([^?#]*)(\?[^#]*)?(#.*)?$/is;
const AUTHORITY = /^(?:([^:]*)(?::(.*))?@)?(\[[^\]]*\]|[^:\s]*)(?::(\d*))?$/;
const DEFAULT_PORTS = new Map([["http:", "80"], ["https:", "443"], ["ws:", "80"], ["wss:", "443"], ["ftp:", "21"]]);

/** @param {string} path */
function withoutDots(path) {
  if (!path.startsWith("/")) return path;
  const kept = [];
  for (const segment of path.replace(/\/\.\.?$/, "$&/").split("/").slice(1)) {
    if (segment === "..") kept.pop();
    else if (segment !== ".") kept.push(segment);
  }
  return `/${kept.join("/")}`;
}

/** @type {(mark: string, text: string) => string} */
const marked = (mark, text) => (text === "" || text === mark ? "" : escaped(text.startsWith(mark) ? text : mark + text));

export class URL {
  #hasHost;
  #search = "";
  /** @type {URLSearchParams | undefined} */
  #parameters;

  /**
   * @param {unknown} text
   * @param {unknown} [base]
   */
  constructor(text, base) {
    let [, scheme, authority, path, query, fragment] = REFERENCE.exec(String(text).trim()) ?? [];
    if (!scheme && base !== undefined) {
      const [, baseScheme, baseAuthority, basePath, baseQuery] = REFERENCE.exec(new URL(base).href) ?? [];
      scheme = baseScheme;
      if (authority === undefined) {
        authority = baseAuthority;
        if (path === "") [path, query] = [basePath, query ?? baseQuery];
        else if (!path.startsWith("/")) path = (basePath.replace(/[^/]*$/, "") || "/") + path;
      }
    }
    this.protocol = scheme?.toLowerCase();
    const defaultPort = DEFAULT_PORTS.get(this.protocol);
    const parts = AUTHORITY.exec(authority ?? "");
    if (!scheme || !parts || (defaultPort && !parts[3])) throw new TypeError(`Invalid URL: ${text}`);
    const [, username = "", password = "", hostname, port = ""] = parts;
    this.#hasHost = authority !== undefined;
    this.username = username;
    this.password = password;
    this.hostname = defaultPort ? hostname.toLowerCase() : hostname;
    this.port = port === defaultPort ? "" : port;
    this.pathname = escaped(withoutDots(path)) || (defaultPort ? "/" : "");
    this.search = query ?? "";
    this.hash = marked("#", fragment ?? "");
  }

  /** @type {(text: unknown, base?: unknown) => boolean} */
  static canParse = (text, base) => {
    try {
      return Boolean(new URL(text, base));
    } catch {
      return false;
    }
  };

  get search() {
    return this.#search;
  }

  set search(query) {
    this.#search = marked("?", String(query));
    this.#parameters = undefined;
  }

  get searchParams() {
    return (this.#parameters ??= new URLSearchParams(this.#search, (query) => (this.#search = marked("?", query))));
  }

  get host() {
    return this.port ? `${this.hostname}:${this.port}` : this.hostname;
  }

  get origin() {
    return DEFAULT_PORTS.has(this.protocol) ? `${this.protocol}//${this.host}` : "null";
  }

  get href() {
    const user = this.password ? `${this.username}:${this.password}` : this.username;
    // Without the dot, a path that starts with two slashes would be read back as a host.
    const noHost = this.pathname.startsWith("//") ? "/." : "";
    const authority = this.#hasHost ? `//${user && `${user}@`}${this.host}` : noHost;
    const path = this.#hasHost && this.pathname !== "/" ? marked("/", this.pathname) : this.pathname;
    return this.protocol + authority + path + this.search + marked("#", this.hash);
  }

  toString() {
    return this.href;
  }

  toJSON() {
    return this.href;
  }
}
