// Old libraries replace Array.from and the methods of arrays with ones that work otherwise. None touches the syntax.

/** Each of these takes anything iterable. */
export function map(items, change) {
  const results = [];
  for (const item of items) results[results.length] = change(item, results.length);
  return results;
}

export function filter(items, test) {
  const results = [];
  for (const item of items) if (test(item)) results[results.length] = item;
  return results;
}

export function some(items, test) {
  for (const item of items) if (test(item)) return true;
  return false;
}

export const every = (items, test) => !some(items, (item) => !test(item));

/** An object's own names, without what a library has added to all objects. */
export const namesOf = (object) => Object.getOwnPropertyNames(object);

export function assign(target, values) {
  for (const name of namesOf(values)) target[name] = values[name];
  return target;
}
