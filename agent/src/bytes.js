import { map } from "./lists.js";

export const utf8 = (text) => new TextEncoder().encode(text);
export const random = (length) => crypto.getRandomValues(new Uint8Array(length));
export const fromBase64 = (text) =>
  Uint8Array.from(atob(text.replace(/-/g, "+").replace(/_/g, "/")), (c) => c.charCodeAt());
export const toBase64 = (bytes) => btoa(String.fromCharCode(...bytes));
export const littleEndian = (value, length) => Uint8Array.from({ length }, (_, i) => (value / 256 ** i) % 256);

export function concat(...parts) {
  let size = 0;
  const offsets = map(parts, (part) => (size += part.length) - part.length);
  const bytes = new Uint8Array(size);
  map(parts, (part, i) => bytes.set(part, offsets[i]));
  return bytes;
}

export async function digest(bytes) {
  const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes), 0, 8);
  return map(hash, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
