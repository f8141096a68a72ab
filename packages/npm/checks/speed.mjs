// The size of the WebAssembly, and its processor time beside the native code of the wheel, on the same calls.

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { link } from '../dist/node.js';
import { pipelinesIn } from './corpus.mjs';

const ROUNDS = 5;
const NATIVE = `
import json, pathlib, sys, time, stagelink
read = lambda path: pathlib.Path(path).read_text() if path.endswith(".wgsl") else pathlib.Path(path).read_bytes()
pipelines = [[stagelink.Module(read(path), entries) for path, entries in stages] for stages in json.load(sys.stdin)]
for _ in range(${ROUNDS}):
    start = time.process_time()
    for stages in pipelines:
        stagelink.link(stages, target=sys.argv[1])
    print((time.process_time() - start) * 1000)
`;

const median = (times) => times.toSorted((a, b) => a - b)[ROUNDS >> 1];

const module = readFileSync(new URL('../dist/stagelink.wasm', import.meta.url));
console.log(`${module.length} bytes, ${gzipSync(module).length} gzipped`);
const pipelines = pipelinesIn(process.argv.slice(2)).map(({ stages }) => stages);
for (const target of ['vulkan', 'webgpu']) {
  const round = () => {
    const start = process.cpuUsage();
    for (const stages of pipelines) link(stages, { target });
    const { user, system } = process.cpuUsage(start);
    return (user + system) / 1000;
  };
  const times = Array.from({ length: ROUNDS }, round);
  const input = JSON.stringify(pipelines.map((stages) => stages.map(({ path, entries = [] }) => [path, entries])));
  const printed = execFileSync('python', ['-c', NATIVE, target], { input, encoding: 'utf8' });
  const [wasm, native] = [times, printed.trim().split('\n').map(Number)].map(median);
  console.log(
    `${pipelines.length} pipelines to ${target}: ${wasm.toFixed(0)} ms, native ${native.toFixed(0)} ms, ` +
      `ratio ${(wasm / native).toFixed(2)}; the first round, which also compiles, ${times[0].toFixed(0)} ms`,
  );
}
