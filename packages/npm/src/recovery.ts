// `createRenderPipeline` returns before the browser has judged the pipeline. If it then refuses linked shaders, the
// application already holds the pipeline, and perhaps bind groups of its automatic layout. Each gets a substitute here.

import { snapshot, wrap } from './wrap.js';

type Encoder = GPURenderPassEncoder | GPURenderBundleEncoder;

/** What was made from a pipeline, as the steps that would make it again. */
type Remakes = ((pipeline: GPURenderPipeline) => void)[];

export class Recovery {
  readonly #substitutes = new WeakMap<object, object>();
  /** For each automatic layout of a pipeline that is not yet judged. */
  readonly #pending = new WeakMap<GPUBindGroupLayout, Remakes>();
  #wrapsEncoders = false;

  constructor(private readonly device: GPUDevice) {
    wrap(device, 'createBindGroup', (create) => (descriptor) => {
      const remakes = this.#pending.get(descriptor?.layout);
      if (!remakes && !this.#substitutes.has(descriptor?.layout)) return create(descriptor);
      const copy = snapshot(descriptor);
      const make = () => create({ ...copy, layout: this.#actual(copy.layout) });
      const group = make();
      remakes?.push(() => this.#substitutes.set(group, make()));
      return group;
    });
  }

  /** Notes what is made from a pipeline. Returns what to call with its substitute, or with none once it is accepted. */
  watch(pipeline: GPURenderPipeline): (substitute?: GPURenderPipeline) => void {
    const remakes: Remakes = [];
    const layouts: GPUBindGroupLayout[] = [];
    const unwrap = wrap(pipeline, 'getBindGroupLayout', (get) => (index) => {
      const layout = get(index);
      layouts.push(layout);
      this.#pending.set(layout, remakes);
      remakes.push((substitute) => this.#substitutes.set(layout, substitute.getBindGroupLayout(index)));
      return layout;
    });
    return (substitute) => {
      unwrap();
      for (const layout of layouts) this.#pending.delete(layout);
      if (!substitute) return;
      this.#wrapEncoders();
      this.#substitutes.set(pipeline, substitute);
      wrap(pipeline, 'getBindGroupLayout', () => (index) => substitute.getBindGroupLayout(index));
      for (const remake of remakes) remake(substitute);
    };
  }

  #actual<T extends object>(object: T): T {
    return (this.#substitutes.get(object) as T | undefined) ?? object;
  }

  /** Only after the first refusal, so that drawing costs nothing otherwise. */
  #wrapEncoders(): void {
    if (this.#wrapsEncoders) return;
    this.#wrapsEncoders = true;
    const redirect = <T extends Encoder>(encoder: T): T => {
      wrap(encoder as Encoder, 'setPipeline', (set) => (pipeline) => set(this.#actual(pipeline)));
      wrap(encoder as Encoder, 'setBindGroup', (set) => (index: number, group: GPUBindGroup | null, ...offsets: unknown[]) =>
        Reflect.apply(set, null, [index, group && this.#actual(group), ...offsets]),
      );
      return encoder;
    };
    wrap(this.device, 'createRenderBundleEncoder', (create) => (descriptor) => redirect(create(descriptor)));
    wrap(this.device, 'createCommandEncoder', (create) => (...descriptor) => {
      const encoder = create(...descriptor);
      wrap(encoder, 'beginRenderPass', (begin) => (pass) => redirect(begin(pass)));
      return encoder;
    });
  }
}
