/** Counts cases. `most()` is whether over half of them showed a sign, or null if there were fewer than `least`. */
export function tally(least) {
  let cases = 0;
  let shown = 0;
  return {
    add(shows) {
      cases++;
      if (shows) shown++;
    },
    most: () => (cases < least ? null : 2 * shown > cases),
  };
}
