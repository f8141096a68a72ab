import { LinkError } from './error.js';
import { exchange } from './instance.js';
import type { Report } from './report.js';

/** A string is WGSL, and bytes or words are SPIR-V. */
export type Code = string | ArrayBuffer | ArrayBufferView;

/** Code, and which of its entry points belong to the pipeline. */
export interface Module {
  code: Code;
  /** Each is `NAME`, `@STAGE` or `NAME@STAGE`, as in `main@frag`. None at all stands for all of them. */
  entries?: readonly string[];
}

/** The options of `stagelink link`, in camel case. */
export interface Options {
  target?: 'vulkan' | 'portable' | 'scalar' | 'opengl' | 'webgpu';
  fastMath?: boolean;
  exact?: boolean;
  /** Such as `{ 'frag:0': true }`. */
  spec?: Record<string, boolean | number>;
  /** Such as `{ opacity: 1, tint: [1, 0, 0] }`. */
  uniform?: Record<string, boolean | number | string | readonly number[]>;
  mediump?: readonly string[];
  moveResources?: boolean;
  /** Such as `['frag:0.1', 'frag:push=0..64']`. */
  visible?: string[];
  dropUnused?: boolean;
  noFragment?: boolean;
  smallest?: boolean;
  maxSlots?: number;
  strip?: boolean;
  /** Values for WGSL's overrides, by name or id. */
  define?: Record<string, boolean | number>;
  targetEnv?: 'vulkan1.0' | 'vulkan1.1' | 'vulkan1.2' | 'vulkan1.3' | 'vulkan1.4' | 'opengl';
  keepCoordinateSpace?: boolean;
}

export interface Linked<Output = string | Uint8Array<ArrayBuffer>> {
  /** One for each module given, in the same order. */
  modules: Output[];
  report: Report;
}

type Modules = readonly (Code | Module)[];
type Answer = { report: Report; wgsl: boolean } | { error: LinkError };

/** Links the stages of one pipeline, given in any order. Throws a {@link LinkError}. */
export function link(modules: Modules, options: Options & { target: 'webgpu' }): Linked<string>;
export function link(
  modules: Modules,
  options?: Options & { target?: Exclude<Options['target'], 'webgpu'> },
): Linked<Uint8Array<ArrayBuffer>>;
export function link(modules: Modules, options?: Options): Linked;
export function link(modules: Modules, options: Options = {}): Linked {
  if (!Array.isArray(modules)) throw new TypeError('expected an array of modules');
  const given: Module[] = modules.map((module) => (module?.code === undefined ? { code: module } : module));
  const described = given.map(({ code, entries = [] }) => [typeof code === 'string', [entries].flat().map(String)]);
  const request = JSON.stringify([described, settings(options)]);
  const [head, ...outputs] = exchange([request, ...given.map(({ code }) => code)].map(toBytes));
  const decoder = new TextDecoder();
  const answer: Answer = JSON.parse(decoder.decode(head));
  if ('error' in answer) {
    const { kind, message, input, position } = answer.error;
    throw new LinkError(kind, message, input, position);
  }
  return { modules: answer.wgsl ? outputs.map((bytes) => decoder.decode(bytes)) : outputs, report: answer.report };
}

function toBytes(code: Code): Uint8Array {
  if (typeof code === 'string') return new TextEncoder().encode(code);
  if (ArrayBuffer.isView(code)) return new Uint8Array(code.buffer, code.byteOffset, code.byteLength);
  if (code instanceof ArrayBuffer) return new Uint8Array(code);
  throw new TypeError('a module must be a string of WGSL, or the bytes of SPIR-V');
}

/** A name and a text for each option, and for each item of an array or a record. */
function settings(options: Options): string[][] {
  const dashed = (name: string) => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  return Object.entries(options).flatMap(([name, value]) => texts(value).map((text) => [dashed(name), text]));
}

function texts(value: unknown): string[] {
  if (value === undefined || value === null) return [];
  if (Array.isArray(value)) return value.map(String);
  return typeof value === 'object' ? Object.entries(value).map((pair) => pair.join('=')) : [String(value)];
}
