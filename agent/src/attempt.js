/** The action's result, or null if it throws. */
export function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}
