/** The JavaScript engine, by where it puts an error's line. No user agent changes that. */
export function isEngine(name) {
  const error = new TypeError();
  return name === ("lineNumber" in error ? "gecko" : "line" in error ? "webkit" : "blink");
}
