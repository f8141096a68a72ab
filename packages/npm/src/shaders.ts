// From a pipeline's descriptor to one with linked shaders.

import { type Module, type Options, link } from './link.js';
import type { Report } from './report.js';

type Stage = GPUVertexState | GPUFragmentState;

/** One pair of entry points, linked. It has no modules if linking saved nothing. */
export interface Pair {
  report?: Report;
  modules?: GPUShaderModule[];
  /** Why there is no report. */
  error?: unknown;
}

export class Shaders {
  readonly #sources = new WeakMap<GPUShaderModule, string>();
  /** By the vertex module, the fragment module and the rest of the request. */
  readonly #pairs = new WeakMap<GPUShaderModule, WeakMap<GPUShaderModule, Map<string, Pair>>>();

  constructor(
    private readonly limits: GPUSupportedLimits,
    private readonly options: Options,
    private readonly compile: (descriptor: GPUShaderModuleDescriptor) => GPUShaderModule,
  ) {}

  remember(module: GPUShaderModule, code: string): void {
    this.#sources.set(module, code);
  }

  /** Links the stages of a pipeline, unless they were linked before. */
  pairOf({ vertex, fragment, primitive }: GPURenderPipelineDescriptor): Pair {
    const stages = fragment ? [vertex, fragment] : [vertex];
    const entries = stages.map((stage, index) => `${stage.entryPoint ?? ''}@${index === 0 ? 'vert' : 'frag'}`);
    // WebGPU keeps one variable for the size of points.
    const maxSlots = this.limits.maxInterStageShaderVariables - Number(primitive?.topology === 'point-list');
    const byFragment = entry(this.#pairs, vertex.module, () => new WeakMap<GPUShaderModule, Map<string, Pair>>());
    const byRequest = entry(byFragment, (fragment ?? vertex).module, () => new Map<string, Pair>());
    return entry(byRequest, `${entries} ${maxSlots}`, (): Pair => {
      try {
        return this.#link(stages, entries, maxSlots);
      } catch (error) {
        return { error };
      }
    });
  }

  #link(stages: Stage[], entries: string[], maxSlots: number): Pair {
    const old = [...new Set(stages.map((stage) => stage.module))];
    const given = old.map((module): Module => {
      const code = this.#sources.get(module);
      if (code === undefined) throw new Error('a shader module was created before linkPipelines was called');
      return { code, entries: entries.filter((_, index) => stages[index].module === module) };
    });
    const { modules, report } = link(given, { maxSlots, ...this.options, target: 'webgpu', noFragment: !stages[1] });
    const { before, after } = report;
    const fits = (lane: { before: { location: number } | null }) => (lane.before?.location ?? 0) < maxSlots;
    const didFit = report.boundaries.every(({ varyings }) => varyings.every(({ lanes }) => lanes.every(fits)));
    if (didFit && after.slots === before.slots && after.components === before.components) return { report };
    return { report, modules: modules.map((code, index) => this.compile({ code, label: old[index].label })) };
  }
}

/** The descriptor with other modules: one for both stages, or one for each. */
export function withModules(old: GPURenderPipelineDescriptor, modules: GPUShaderModule[]): GPURenderPipelineDescriptor {
  const linked = { ...old, vertex: { ...old.vertex, module: modules[0] } };
  if (old.fragment) linked.fragment = { ...old.fragment, module: modules[modules.length - 1] };
  return linked;
}

function entry<Key, Value>(
  map: { get(key: Key): Value | undefined; set(key: Key, value: Value): unknown },
  key: Key,
  make: () => Value,
): Value {
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}
