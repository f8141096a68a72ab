// Draws with Dawn, Chromium's WebGPU.

import { create, globals } from 'webgpu';

Object.assign(globalThis, globals);

const SIZE = 64;
export const FORMAT = 'rgba8unorm';
/** Dawn keeps the process alive until this is dropped. */
let gpu = create([]);
const devices = [];

export async function openDevice(featureLevel = 'core') {
  const adapter = await gpu.requestAdapter({ featureLevel });
  const device = await adapter.requestDevice();
  devices.push(device);
  return device;
}

export function closeDevices() {
  for (const device of devices.splice(0)) device.destroy();
  gpu = undefined;
}

/** A pipeline of the one vertex and the one fragment entry point in `code`. */
export function describe(device, code, { vertex, fragment, ...rest } = {}) {
  const module = device.createShaderModule({ code });
  const targets = [{ format: FORMAT }];
  return { layout: 'auto', vertex: { module, ...vertex }, fragment: { module, targets, ...fragment }, ...rest };
}

/** Group 0 of an automatic layout, with a uniform buffer for each array of floats. */
export function bindUniforms(device, pipeline, contents) {
  const entries = contents.map((floats, binding) => {
    const usage = globals.GPUBufferUsage.UNIFORM | globals.GPUBufferUsage.COPY_DST;
    const buffer = device.createBuffer({ size: floats.length * 4, usage });
    device.queue.writeBuffer(buffer, 0, new Float32Array(floats));
    return { binding, resource: { buffer } };
  });
  return device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
}

/** The pixels of three vertices. Any validation error is thrown. */
export async function draw(device, pipeline, group) {
  const { GPUBufferUsage, GPUMapMode, GPUTextureUsage } = globals;
  device.pushErrorScope('validation');
  const usage = GPUTextureUsage.RENDER_ATTACHMENT | GPUTextureUsage.COPY_SRC;
  const texture = device.createTexture({ size: [SIZE, SIZE], format: FORMAT, usage });
  const buffer = device.createBuffer({ size: SIZE * SIZE * 4, usage: GPUBufferUsage.COPY_DST | GPUBufferUsage.MAP_READ });
  const encoder = device.createCommandEncoder();
  const colorAttachments = [{ view: texture.createView(), loadOp: 'clear', storeOp: 'store' }];
  const pass = encoder.beginRenderPass({ colorAttachments });
  pass.setPipeline(pipeline);
  if (group) pass.setBindGroup(0, group);
  pass.draw(3);
  pass.end();
  encoder.copyTextureToBuffer({ texture }, { buffer, bytesPerRow: SIZE * 4 }, [SIZE, SIZE]);
  device.queue.submit([encoder.finish()]);
  const error = await device.popErrorScope();
  if (error) throw new Error(error.message);
  await buffer.mapAsync(GPUMapMode.READ);
  return new Uint32Array(buffer.getMappedRange().slice(0));
}

/** A triangle over half the picture, whose colour depends on a uniform and on `count` scalar varyings. */
export function scalars(count) {
  const each = (text) => Array.from({ length: count }, (_, index) => text(index));
  return `@group(0) @binding(0) var<uniform> tint: vec4f;
    struct V { @builtin(position) p: vec4f, ${each((n) => `@location(${n}) v${n}: f32`)} }
    @vertex fn vs(@builtin(vertex_index) i: u32) -> V {
      return V(vec4f(f32(i & 1) * 2 - 1, f32(i >> 1) * 2 - 1, 0, 1), ${each((n) => `sin(f32(i + 1) * ${n + 1})`)});
    }
    @fragment fn fs(v: V) -> @location(0) vec4f { return tint * fract(${each((n) => `abs(v.v${n})`).join(' + ')}); }`;
}
