/** The broad cause of an error, as the Rust library's `ErrorKind` names it. */
export type ErrorKind = 'Invalid' | 'Limit' | 'Unsupported' | 'Mismatch' | 'Options' | 'TooManySlots' | 'Internal';

/** Why modules do not link. Later calls are not affected. */
export class LinkError extends Error {
  override readonly name = 'LinkError';

  constructor(
    readonly kind: ErrorKind,
    message: string,
    /** The index of the module at fault. */
    readonly input: number | null = null,
    /** The line and the column in its WGSL, counted from 1. */
    readonly position: [number, number] | null = null,
  ) {
    super(input === null ? message : `module ${[input, ...(position ?? [])].join(':')}: ${message}`);
  }
}
