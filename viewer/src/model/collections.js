/** @template Key, Value @param {Map<Key, Value[]>} groups @param {Key} key @param {Value} value */
export function addTo(groups, key, value) {
  const group = groups.get(key);
  if (group) group.push(value);
  else groups.set(key, [value]);
}

/** @template Key, Value @param {Iterable<Value>} values @param {(value: Value) => Key} keyOf */
export function groupBy(values, keyOf) {
  /** @type {Map<Key, Value[]>} */
  const groups = new Map();
  for (const value of values) addTo(groups, keyOf(value), value);
  return groups;
}

/** @template Value @param {Value[]} values @param {(value: Value) => number} amountOf */
export function sum(values, amountOf) {
  return values.reduce((total, value) => total + amountOf(value), 0);
}

/**
 * Computes at the first call only.
 * @template Value
 * @param {() => Value} compute
 * @returns {() => Value}
 */
export function lazy(compute) {
  /** @type {Value | undefined} */
  let value;
  return () => (value ??= compute());
}
