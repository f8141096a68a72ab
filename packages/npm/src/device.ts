import { LinkError } from './error.js';
import { type Options, link } from './link.js';
import { Recovery } from './recovery.js';
import type { Report } from './report.js';
import { Scopes } from './scopes.js';
import { type Pair, Shaders, withModules } from './shaders.js';
import { snapshot, wrap } from './wrap.js';

/** The options that need no change to the application, and what to tell it. */
export interface DeviceOptions extends Pick<Options, 'fastMath' | 'exact' | 'smallest' | 'strip' | 'maxSlots'> {
  /** Called for each pipeline once its stages are linked and the browser has taken them. */
  onLink?: (report: Report, label: string) => void;
  /** Called for each pipeline that gets the old shaders because of an error. */
  onFallback?: (error: unknown, label: string) => void;
}

export interface LinkedDevice {
  /** Later pipelines are not linked. Those that exist keep working. */
  stop(): void;
}

const linkedDevices = new WeakMap<object, LinkedDevice>();

/**
 * Links the render pipelines that a `GPUDevice` creates from now on. Call it before the shader modules are created.
 * After any error a pipeline gets the application's own shaders. A second call for a device replaces the first.
 */
export function linkPipelines(device: { createRenderPipeline: unknown }, options: DeviceOptions = {}): LinkedDevice {
  const { onLink, onFallback, ...linkOptions } = options;
  check(linkOptions);
  linkedDevices.get(device)?.stop();
  const linked = intercept(device as GPUDevice, linkOptions, { onLink, onFallback });
  linkedDevices.set(device, linked);
  return linked;
}

/** A wrong option would otherwise only make every pipeline fall back. */
function check(options: Options): void {
  try {
    link([], options);
  } catch (error) {
    if (!(error instanceof LinkError) || error.kind !== 'Mismatch') throw error;
  }
}

function intercept(device: GPUDevice, options: Options, { onLink, onFallback }: DeviceOptions): LinkedDevice {
  const scopes = new Scopes(device);
  const recovery = new Recovery(device);
  const compile = device.createShaderModule.bind(device);
  // A module that is refused makes its pipelines fail, which is where the error is met.
  const shaders = new Shaders(device.limits, options, (descriptor) => scopes.capture(() => compile(descriptor))[0]);

  const tell = ({ report, error }: Pair, label = '') =>
    queueMicrotask(() => (report ? onLink?.(report, label) : onFallback?.(error, label)));

  /** The descriptor as it is now, its pair, and the descriptor to try first if there is another. */
  const prepare = (descriptor: GPURenderPipelineDescriptor) => {
    try {
      const old = snapshot(descriptor);
      const pair = shaders.pairOf(old);
      if (!pair.modules) tell(pair, old.label);
      return { old, pair, linked: pair.modules && withModules(old, pair.modules) };
    } catch {
      // It is no descriptor, and the browser says why.
      return { old: descriptor, pair: {} };
    }
  };

  const undo = [
    wrap(device, 'createShaderModule', (create) => (descriptor) => {
      const module = create(descriptor);
      shaders.remember(module, String(descriptor.code));
      return module;
    }),
    wrap(device, 'createRenderPipelineAsync', (create) => async (descriptor) => {
      const { old, pair, linked } = prepare(descriptor);
      if (!linked) return create(old);
      try {
        const pipeline = await create(linked);
        tell(pair, old.label);
        return pipeline;
      } catch (error) {
        tell({ error }, old.label);
        return create(old);
      }
    }),
    wrap(device, 'createRenderPipeline', (create) => (descriptor) => {
      const { old, pair, linked } = prepare(descriptor);
      if (!linked) return create(old);
      const { lateErrors } = scopes;
      const [pipeline, verdict] = scopes.capture(() => create(linked));
      const settle = recovery.watch(pipeline);
      const ownError = verdict.then(async (error) => {
        tell(error ? { error } : pair, old.label);
        if (!error) {
          settle();
          return null;
        }
        const [substitute, verdict] = lateErrors ? scopes.capture(() => create(old)) : [create(old), null];
        settle(substitute);
        return verdict;
      });
      lateErrors?.push(ownError);
      return pipeline;
    }),
  ];
  return { stop: () => undo.forEach((step) => step()) };
}
