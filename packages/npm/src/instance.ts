// The WebAssembly instance. `crates/stagelink-wasm` describes the buffers.

import { LinkError } from './error.js';

interface Exports {
  memory: WebAssembly.Memory;
  clear_buffers(): void;
  add_buffer(length: number): number;
  buffer_address(index: number): number;
  buffer_length(index: number): number;
  link_buffers(): void;
}

/** Memory never shrinks, so an instance that an unusual link has left with more than this is dropped. */
const MOST_KEPT_BYTES = 128 << 20;

let compiled: WebAssembly.Module;
let idle: Exports | undefined;

export function useModule(module: WebAssembly.Module, first?: WebAssembly.Instance): void {
  compiled = module;
  idle = first?.exports as Exports | undefined;
}

function view(wasm: Exports, address: number, length: number): Uint8Array<ArrayBuffer> {
  return new Uint8Array(wasm.memory.buffer, address >>> 0, length);
}

function read(wasm: Exports, index: number): Uint8Array<ArrayBuffer> {
  return view(wasm, wasm.buffer_address(index), wasm.buffer_length(index)).slice();
}

function explain(wasm: Exports, trap: unknown): string {
  try {
    return new TextDecoder().decode(read(wasm, 0)) || String(trap);
  } catch {
    return String(trap);
  }
}

/** Gives one buffer back for each. A trap leaves its instance in any state, so the next call starts a new one. */
export function exchange(buffers: Uint8Array[]): Uint8Array<ArrayBuffer>[] {
  const wasm = idle ?? (new WebAssembly.Instance(compiled).exports as unknown as Exports);
  idle = undefined;
  try {
    for (const buffer of buffers) view(wasm, wasm.add_buffer(buffer.length), buffer.length).set(buffer);
  } catch {
    throw new LinkError('Limit', 'the modules do not fit into memory');
  }
  try {
    wasm.link_buffers();
  } catch (trap) {
    throw new LinkError('Internal', `internal error: ${explain(wasm, trap)}`);
  }
  const answer = buffers.map((_, index) => read(wasm, index));
  wasm.clear_buffers();
  if (wasm.memory.buffer.byteLength <= MOST_KEPT_BYTES) idle = wasm;
  return answer;
}
