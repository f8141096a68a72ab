// Error scopes: our own, and the application's, which must still get the errors that are its own.

import { wrap } from './wrap.js';

type Verdict = Promise<GPUError | null>;

export class Scopes {
  readonly #push: GPUDevice['pushErrorScope'];
  readonly #pop: GPUDevice['popErrorScope'];
  /** The application's, each with the errors that may yet turn out to belong to it. */
  readonly #open: { filter: GPUErrorFilter; late: Verdict[] }[] = [];

  constructor(device: GPUDevice) {
    this.#push = device.pushErrorScope.bind(device);
    this.#pop = device.popErrorScope.bind(device);
    wrap(device, 'pushErrorScope', (push) => (filter) => {
      push(filter);
      this.#open.push({ filter, late: [] });
    });
    wrap(device, 'popErrorScope', (pop) => async () => {
      const errors = await Promise.all([pop(), ...(this.#open.pop()?.late ?? [])]);
      return errors.find((error) => error) ?? null;
    });
  }

  /** Where to put an error that is found later, if the application is catching validation errors now. */
  get lateErrors(): Verdict[] | undefined {
    return this.#open.findLast(({ filter }) => filter === 'validation')?.late;
  }

  /** Calls `create`, and keeps the device's objections from the application. */
  capture<T>(create: () => T): [T, Verdict] {
    const verdicts: Verdict[] = [];
    let created: T;
    this.#push('internal');
    this.#push('validation');
    try {
      created = create();
    } finally {
      verdicts.push(this.#pop(), this.#pop());
    }
    // They reject only for a device that is gone.
    return [created, Promise.all(verdicts).then(([validation, internal]) => validation ?? internal, () => null)];
  }
}
