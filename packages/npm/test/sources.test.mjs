// What Dawn makes of the sources in `tests/wgsl`, after `target: 'webgpu'`.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { link } from 'stagelink';
import { FORMAT, bindUniforms, closeDevices, describe, draw, openDevice } from './dawn.mjs';

after(closeDevices);

const read = (name) => readFileSync(`${name}.wgsl`, 'utf8');
const linked = (name, options) => link([read(name)], { target: 'webgpu', ...options }).modules[0];
const core = await openDevice();

async function assertDrawsTheSame(name, { device = core, uniforms, ...state } = {}) {
  const picture = async (code) => {
    const pipeline = await device.createRenderPipelineAsync(describe(device, code, state));
    return draw(device, pipeline, uniforms && bindUniforms(device, pipeline, uniforms));
  };
  const expected = await picture(read(name));
  assert.ok(expected.some((pixel) => pixel !== 0));
  assert.deepEqual(await picture(linked(name)), expected);
}

test('nothing is flipped', () => assertDrawsTheSame('flip', { primitive: { cullMode: 'back' } }));

test('a struct keeps its layout', () => assertDrawsTheSame('align', { uniforms: [[0.2, 0.4, 0, 0, 0.8, 0, 0, 0]] }));

test('an automatic layout keeps a binding that fed only a dead varying', () =>
  assertDrawsTheSame('autolayout', { uniforms: [[1, 1, 1, 1], [1, 0, 0, 1]] }));

test('overrides still take values', () => assertDrawsTheSame('override', { fragment: { constants: { gain: 0.75, 7: 1 } } }));

test('compatibility mode takes the flat varyings', async () => {
  const device = await openDevice('compatibility');
  await assertDrawsTheSame('flat', { device, uniforms: [[1, 0.5, 0, 1]] });
  await device.createRenderPipelineAsync(describe(device, linked('either')));
});

test('directives, entry names and external textures stay', async () => {
  for (const name of ['uniformity', 'external']) await core.createRenderPipelineAsync(describe(core, linked(name)));
  const names = { vertex: { entryPoint: 'vs_pass1' }, fragment: { entryPoint: 'fs_pass1', targets: [{ format: FORMAT }] } };
  await core.createRenderPipelineAsync(describe(core, linked('entry'), names));
});

test('maxSlots counts front_facing as Dawn does', async () => {
  await assert.rejects(core.createRenderPipelineAsync(describe(core, linked('slots'))));
  await core.createRenderPipelineAsync(describe(core, linked('slots', { maxSlots: 16 })));
});
