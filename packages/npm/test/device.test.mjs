// `linkPipelines` on Dawn.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { linkPipelines } from 'stagelink';
import { bindUniforms, closeDevices, describe, draw, openDevice, scalars } from './dawn.mjs';

after(closeDevices);

const TINT = [[1, 0.5, 0.25, 1]];
const CREATORS = ['createRenderPipeline', 'createRenderPipelineAsync'];

async function picture(device, code, creator = CREATORS[0]) {
  const pipeline = await device[creator](describe(device, code));
  return draw(device, pipeline, bindUniforms(device, pipeline, TINT));
}

/** A linking device, and what it tells. `spoil` changes each text that stagelink hands to Dawn. */
async function linkingDevice(spoil = (code) => code) {
  const device = await openDevice();
  const [reports, errors, compiled] = [[], [], []];
  const compile = device.createShaderModule.bind(device);
  const value = ({ code }) => {
    const isLinked = code.includes('_Output');
    if (isLinked) compiled.push(code);
    return compile({ code: isLinked ? spoil(code) : code });
  };
  Object.defineProperty(device, 'createShaderModule', { value, configurable: true, writable: true });
  const handle = linkPipelines(device, { onLink: (it) => reports.push(it), onFallback: (it) => errors.push(it) });
  return { device, reports, errors, compiled, handle };
}

const plain = await openDevice();
const expected = await picture(plain, scalars(8));

for (const creator of CREATORS) {
  test(`${creator} links, and draws the same pixels`, async () => {
    const { device, reports, errors } = await linkingDevice();
    assert.deepEqual(await picture(device, scalars(8), creator), expected);
    assert.ok(new Set(expected).size > 100);
    assert.deepEqual([reports.map((report) => report.after.slots), errors], [[2], []]);
  });

  test(`${creator} runs 20 scalar varyings, which WebGPU refuses`, async () => {
    await assert.rejects(plain.createRenderPipelineAsync(describe(plain, scalars(20))));
    const { device } = await linkingDevice();
    assert.ok(new Set(await picture(device, scalars(20), creator)).size > 100);
  });

  test(`${creator} falls back if the browser refuses the linked text`, async () => {
    const { device, errors } = await linkingDevice((code) => `${code} spoilt`);
    device.pushErrorScope('validation');
    const descriptor = describe(device, scalars(8));
    const created = device[creator](descriptor);
    const verdict = device.popErrorScope();
    descriptor.fragment.targets.length = 0;
    const pipeline = created.then ? await created : created;
    device.pushErrorScope('validation');
    const early = bindUniforms(device, pipeline, TINT);
    await device.popErrorScope();
    assert.equal(await verdict, null);
    assert.deepEqual(await draw(device, pipeline, early), expected);
    assert.deepEqual(await draw(device, pipeline, bindUniforms(device, pipeline, TINT)), expected);
    assert.equal(errors.length, 1);
  });
}

test('falls back if stagelink cannot link the stages', async () => {
  const { device, errors, compiled } = await linkingDevice();
  const hidesBuiltIn = `${scalars(8)} alias vec4f = vec4<f32>;`;
  assert.deepEqual(await picture(device, hidesBuiltIn), expected);
  assert.deepEqual([errors.map((error) => error.kind), compiled], [['Unsupported'], []]);
});

test('the application still gets its own errors', async () => {
  const { device } = await linkingDevice();
  const wrong = () => describe(device, scalars(8), { fragment: { targets: [{ format: 'r32uint' }] } });
  device.pushErrorScope('validation');
  device.createRenderPipeline(wrong());
  assert.match((await device.popErrorScope()).message, /R32Uint/);
  await assert.rejects(device.createRenderPipelineAsync(wrong()));
});

test('links a pair of stages once, and a depth pass on its own', async () => {
  const { device, reports, compiled } = await linkingDevice();
  const descriptor = describe(device, scalars(8));
  await device.createRenderPipelineAsync(descriptor);
  await device.createRenderPipelineAsync({ ...descriptor, primitive: { cullMode: 'back' } });
  const depthStencil = { format: 'depth32float', depthWriteEnabled: true, depthCompare: 'less' };
  await device.createRenderPipelineAsync({ layout: 'auto', vertex: descriptor.vertex, depthStencil });
  assert.deepEqual([reports.map((report) => report.after.slots), compiled.length], [[2, 2, 0], 2]);
});

test('stops when asked, and refuses a wrong option at once', async () => {
  const { device, compiled, handle } = await linkingDevice();
  handle.stop();
  assert.deepEqual(await picture(device, scalars(8)), expected);
  assert.deepEqual(compiled, []);
  assert.throws(() => linkPipelines(device, { smalest: true }), { kind: 'Options' });
});
