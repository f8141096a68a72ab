// Links the pipelines in some folders to WGSL and asks Dawn. It fails if Dawn took WGSL before linking and not after.

import { create } from 'webgpu';
import { link } from '../dist/node.js';
import { entryPoints, pipelinesIn, withMembers } from './corpus.mjs';

const gpu = create([]);
const adapter = await gpu.requestAdapter();
const device = await adapter.requestDevice({ requiredFeatures: [...adapter.features] });
// A module that does not compile fails its pipeline, which says why.
device.pushErrorScope('validation');

/** Each location, with its kind of number. */
function locations(text) {
  const found = text.matchAll(/@location\(\s*(\d+)\w?\s*\)(?:\s*@\w+(?:\([^)]*\))?)*\s*(?:\w+\s*:)?\s*([\w<> ]+)/g);
  const kindOf = (type) => (/u32|vec.u/.test(type) ? 'uint' : /i32|vec.i/.test(type) ? 'sint' : 'float');
  return Array.from(found, ([, at, type]) => ({ at: Number(at), kind: kindOf(type) }));
}

/** Makes up the state that two stages need. */
function stateOf(stages) {
  const [inputs, outputs] = stages.map(({ code, entries }, index) => {
    const isIt = (it) => (entries ? it.name === entries[0] : it.stage === ['vertex', 'fragment'][index]);
    return withMembers(code, entryPoints(code).find(isIt)[index === 0 ? 'parameters' : 'result']);
  });
  const attributes = locations(inputs).map(({ at, kind }) => ({ shaderLocation: at, offset: 0, format: `${kind}32x4` }));
  const targets = [];
  for (const { at, kind } of locations(outputs)) targets[at] = { format: `r16${kind}` };
  const depthStencil = { format: 'depth32float', depthWriteEnabled: true, depthCompare: 'less' };
  return { buffers: [{ arrayStride: 16, attributes }], targets: Array.from(targets, (it) => it ?? null), depthStencil };
}

/** Dawn's complaint, if it has one. */
async function refusal(stages, { buffers, targets, depthStencil }) {
  const [vertex, fragment] = stages.map(({ code, entries }) => ({
    module: device.createShaderModule({ code }),
    entryPoint: entries?.[0],
    constants: Object.fromEntries(Array.from(code.matchAll(/^override (\w+)[^=;]*;/gm), ([, name]) => [name, 1])),
  }));
  const descriptor = { layout: 'auto', vertex: { ...vertex, buffers }, fragment: { ...fragment, targets }, depthStencil };
  try {
    await device.createRenderPipelineAsync(descriptor);
  } catch (error) {
    const infos = await Promise.all([vertex, fragment].map(({ module }) => module.getCompilationInfo()));
    return infos.flatMap((info) => [...info.messages]).find((it) => it.type === 'error')?.message ?? error.message;
  }
}

const counts = { 'taken after linking': 0, 'of those, copied': 0, 'never taken': 0, 'SPIR-V refused': 0, lost: 0 };
const slots = { before: 0, after: 0 };
for (const { name, stages } of pipelinesIn(process.argv.slice(2))) {
  const isWgsl = typeof stages[0].code === 'string';
  const oldComplaint = isWgsl && (await refusal(stages, stateOf(stages)));
  if (oldComplaint) {
    counts['never taken']++;
    console.error(`${name}: never taken: ${oldComplaint.split('\n')[0]}`);
    continue;
  }
  try {
    const isOneFile = stages[0].path === stages[1].path;
    const given = isOneFile ? [{ ...stages[0], entries: stages.flatMap((it) => it.entries) }] : stages;
    const { modules, report } = link(given, { target: 'webgpu' });
    const linked = stages.map((stage, index) => ({ ...stage, code: modules[isOneFile ? 0 : index] }));
    const complaint = await refusal(linked, stateOf(isWgsl ? stages : linked));
    if (complaint) throw new Error(complaint);
    counts['taken after linking']++;
    for (const side of ['before', 'after']) slots[side] += report[side].slots;
    if (report.copied) console.error(`${name}: copied: ${report.copied}`);
    counts['of those, copied'] += Number(Boolean(report.copied));
  } catch (error) {
    counts[isWgsl ? 'lost' : 'SPIR-V refused']++;
    console.error(`${name}: ${isWgsl ? 'lost' : 'refused'}: ${error.message.split('\n')[0]}`);
  }
}
console.log(counts, { slots });
process.exit(Number(counts.lost > 0));
