// Stepping in between an application and the objects of WebGPU.

/** Replaces a method of one object, and returns what puts it back. `replace` gets the old method, bound. */
export function wrap<T extends object, Name extends keyof T>(
  object: T,
  name: Name,
  replace: (old: T[Name]) => T[Name],
): () => void {
  const old = object[name];
  const wrapper = replace((old as CallableFunction).bind(object) as T[Name]);
  Object.defineProperty(object, name, { value: wrapper, configurable: true, writable: true });
  return () => {
    if (object[name] === wrapper) object[name] = old;
  };
}

/** Keys of descriptors whose values are objects of WebGPU, and not dictionaries. */
const HANDLES = new Set(['module', 'layout', 'buffer']);

/** A deep copy of a descriptor, which the application is free to reuse. As for WebGPU, inherited members count. */
export function snapshot<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Symbol.iterator in value) return Array.from(value as Iterable<unknown>, snapshot) as T;
  const copy: Record<string, unknown> = {};
  for (let owner = value; owner && owner !== Object.prototype; owner = Object.getPrototypeOf(owner)) {
    for (const key of Object.getOwnPropertyNames(owner)) {
      const member = (value as Record<string, unknown>)[key];
      const isHandle = HANDLES.has(key) || (key === 'resource' && !(member as GPUBufferBinding | null)?.buffer);
      if (typeof member !== 'function') copy[key] = isHandle ? member : snapshot(member);
    }
  }
  return copy as T;
}
