// `link` of the installed package. `cargo xtask package --test` runs this in a folder that holds the examples.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { LinkError, link } from 'stagelink';

const NAMES = ['terrain.vert.spv', 'terrain.frag.spv'];
const TERRAIN = NAMES.map((name) => readFileSync(name));
const WGSL = `override gain: f32 = 1;
struct V { @builtin(position) p: vec4f, @location(0) a: f32, @location(1) b: f32 }
@vertex fn vs(@location(0) p: vec4f, @location(1) q: vec2f) -> V { return V(p, q.x, q.y); }
@fragment fn both(v: V) -> @location(0) vec4f { return vec4f(sin(v.a), sin(v.b) * gain, 0, 1); }
@fragment fn none() -> @location(0) vec4f { return vec4f(1); }`;
const BOTH = [{ code: WGSL, entries: ['@vert', 'both'] }];

test('gives the bytes and the report of the command', () => {
  const printed = JSON.parse(execFileSync('stagelink', ['link', ...NAMES, '--strip', '--json', '-o', 'npm']));
  const { modules, report } = link(TERRAIN, { strip: true });
  assert.deepEqual(modules, NAMES.map((name) => new Uint8Array(readFileSync(`npm/${name}`))));
  assert.deepEqual(report.after, printed.pipelines[0].after);
  assert.ok(report.after.slots < report.before.slots);
});

test('gives the WGSL of the command', () => {
  execFileSync('stagelink', ['link', ...NAMES, '--target=webgpu', '-o', 'npm-wgsl']);
  const expected = NAMES.map((name) => readFileSync(`npm-wgsl/${name}.wgsl`, 'utf8'));
  assert.deepEqual(link(TERRAIN, { target: 'webgpu' }).modules, expected);
});

test('takes any buffer or view', () => {
  const [vertex, fragment] = TERRAIN.map((bytes) => new Uint8Array(bytes).buffer);
  assert.deepEqual(link([vertex, new Uint32Array(fragment)]).modules, link(TERRAIN).modules);
});

test('chooses entry points and defines overrides', () => {
  assert.deepEqual(link(BOTH, { target: 'webgpu' }).report.after, { slots: 1, components: 2, bytes: 8 });
  assert.equal(link([{ code: WGSL, entries: ['vs', 'none'] }]).report.after.slots, 0);
  assert.match(link(BOTH, { target: 'webgpu', define: { gain: 0.25 } }).modules[0], /0\.25/);
});

test('throws an error of each kind', () => {
  const misspelt = WGSL.replace('q.x', 'r.x');
  assert.throws(() => link([TERRAIN[0], misspelt]), { kind: 'Invalid', input: 1, position: [3, 80] });
  assert.throws(() => link([TERRAIN[0].subarray(0, 400)]), LinkError);
  assert.throws(() => link([]), { kind: 'Mismatch' });
  assert.throws(() => link(BOTH, { maxSlots: 0 }), { kind: 'TooManySlots' });
  assert.throws(() => link(TERRAIN, { stirp: true }), { kind: 'Options', message: /stirp/ });
  assert.throws(() => link(WGSL), TypeError);
  assert.throws(() => link([undefined]), TypeError);
});

test('a trap does not break the next link', (t) => {
  const expected = link(TERRAIN).modules;
  // A request that is cut short makes the Rust side panic.
  t.mock.method(JSON, 'stringify', () => '[', { times: 1 });
  assert.throws(() => link(TERRAIN), { kind: 'Internal', message: /panicked/ });
  assert.deepEqual(link(TERRAIN).modules, expected);
});
