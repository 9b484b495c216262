// The everyday parts of `structuredClone`, `TextEncoder` and `TextDecoder`, which the engine lacks.

import { URL, URLSearchParams } from "./url.js";

/**
 * @param {unknown} value
 * @param {Map<unknown, unknown>} copies
 * @returns {unknown}
 */
function clone(value, copies) {
  if (typeof value === "function" || typeof value === "symbol") {
    throw new TypeError(`a ${typeof value} cannot be cloned`);
  }
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value);
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (value instanceof Error) return Object.assign(new Error(value.message), { name: value.name });
  if (ArrayBuffer.isView(value)) return Reflect.construct(value.constructor, [value]);

  /** @type {<T>(copy: T) => T} */
  const remember = (copy) => (copies.set(value, copy), copy);
  if (value instanceof Map) {
    const copy = remember(new Map());
    for (const [key, item] of value) copy.set(clone(key, copies), clone(item, copies));
    return copy;
  }
  if (value instanceof Set) {
    const copy = remember(new Set());
    for (const item of value) copy.add(clone(item, copies));
    return copy;
  }
  const copy = remember(Array.isArray(value) ? new Array(value.length) : {});
  for (const [key, item] of Object.entries(value)) {
    // Assignment would treat a key named `__proto__` as the prototype.
    Object.defineProperty(copy, key, { value: clone(item, copies), configurable: true, enumerable: true, writable: true });
  }
  return copy;
}

/** @param {{encode: (text: string) => Uint8Array, decode: (bytes: number[]) => string}} utf8 */
export function webGlobals(utf8) {
  class TextEncoder {
    encoding = "utf-8";

    encode(text = "") {
      return utf8.encode(String(text).toWellFormed());
    }
  }

  class TextDecoder {
    encoding = "utf-8";

    constructor(label = "utf-8") {
      if (!/^utf-?8$/i.test(label)) throw new RangeError(`only UTF-8 can be decoded, not ${label}`);
    }

    /** @param {ArrayBuffer | ArrayBufferView} data */
    decode(data = new ArrayBuffer(0)) {
      const bytes = ArrayBuffer.isView(data)
        ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
        : new Uint8Array(data);
      return utf8.decode([...bytes]).replace(/^\uFEFF/, "");
    }
  }

  /** @param {unknown} value */
  const structuredClone = (value) => clone(value, new Map());
  return { structuredClone, TextDecoder, TextEncoder, URL, URLSearchParams };
}
