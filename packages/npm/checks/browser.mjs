// Draws pages in Chromium with and without `linkPipelines`, and fails unless the pixels are the same.
// A page appends its pictures as 2D canvases, and then sets `window.done`.

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';
import { chromium } from 'playwright-core';

const { values, positionals } = parseArgs({ options: { keep: { type: 'string' } }, allowPositionals: true });
const here = (path) => join(import.meta.dirname, path);
const pages = positionals.length > 0 ? positionals : [here('three.html'), here('varyings.html')];
const FOLDERS = { stagelink: '../dist', pixi: 'node_modules/pixi.js/dist', three: 'node_modules/three/build' };
const FLAGS = ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking'];
FLAGS.push('--disable-component-update', '--disable-sync', '--enable-unsafe-webgpu', '--use-webgpu-adapter=swiftshader');

const server = createServer((request, response) => {
  const [, folder, name] = request.url.split('/');
  try {
    const path = name ? here(join(FOLDERS[folder], basename(name))) : pages[parseInt(folder)];
    response.setHeader('content-type', path.endsWith('.html') ? 'text/html' : 'text/javascript');
    response.end(readFileSync(path));
  } catch {
    response.writeHead(404).end();
  }
});
await once(server.listen(0, '127.0.0.1'), 'listening');

/** Runs in the page before its own scripts. The page itself is not changed. */
function observe(links) {
  const seen = (window.seen = { errors: [], reports: [], sources: [] });
  const { requestDevice } = GPUAdapter.prototype;
  GPUAdapter.prototype.requestDevice = async function (descriptor) {
    const device = await requestDevice.call(this, descriptor);
    device.addEventListener('uncapturederror', ({ error }) => seen.errors.push(error.message));
    const codes = new WeakMap();
    const { createShaderModule, createRenderPipeline } = GPUDevice.prototype;
    device.createShaderModule = (it) => {
      const module = createShaderModule.call(device, it);
      codes.set(module, it.code);
      return module;
    };
    device.createRenderPipeline = (it) => {
      seen.sources.push([it.vertex, it.fragment].map((stage) => stage && codes.get(stage.module)));
      return createRenderPipeline.call(device, it);
    };
    if (links) {
      const { linkPipelines } = await import('/stagelink/browser.js');
      const onFallback = (error, label) => seen.errors.push(`${label} fell back: ${error.message}`);
      linkPipelines(device, { onLink: (report) => seen.reports.push(report), onFallback });
    }
    return device;
  };
}

function collect() {
  const canvases = [...document.querySelectorAll('canvas')].filter((canvas) => canvas.getContext('2d'));
  const pixels = (it) => [...new Uint32Array(it.getContext('2d').getImageData(0, 0, it.width, it.height).data.buffer)];
  const pictures = canvases.map((canvas) => canvas.toDataURL());
  return { ...window.seen, pixels: canvases.flatMap(pixels).join(), pictures, needsLinking: window.needsLinking };
}

async function draw(browser, index, links) {
  const page = await browser.newPage();
  const failed = new Promise((_, reject) => page.on('pageerror', reject));
  await page.addInitScript(observe, links);
  const done = page
    .goto(`http://localhost:${server.address().port}/${index}`, { timeout: 0 })
    .then(() => page.waitForFunction('window.done', null, { timeout: 500_000, polling: 1000 }));
  await Promise.race([done, failed]);
  const result = await page.evaluate(collect);
  await page.close();
  return { ...result, pixels: result.pixels.split(',') };
}

function keep(folder, { sources }, { pictures }) {
  const write = (path, contents) => {
    mkdirSync(join(folder, path, '..'), { recursive: true });
    writeFileSync(join(folder, path), contents);
  };
  pictures.forEach((url, index) => write(`${index}.png`, Buffer.from(url.split(',')[1], 'base64')));
  sources.forEach((codes, index) => new Set(codes).forEach((it) => it && write(`${index}/${codes.indexOf(it)}.wgsl`, it)));
}

const executablePath = execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
const browser = await chromium.launch({ executablePath, args: FLAGS });
try {
  for (const [index, path] of pages.entries()) {
    const [old, linked] = [await draw(browser, index, false), await draw(browser, index, true)];
    const differing = old.pixels.filter((pixel, at) => pixel !== linked.pixels[at]).length;
    const colours = new Set(linked.pixels).size;
    const slots = ['before', 'after'].map((side) => linked.reports.reduce((sum, it) => sum + it[side].slots, 0));
    console.log(
      `${basename(path)}: ${linked.reports.length} pipelines, ${slots.join(' -> ')} slots, ${colours} colours, ` +
        `${differing} of ${old.pixels.length} pixels differ, ${old.errors.length} -> ${linked.errors.length} errors`,
    );
    for (const error of linked.errors) console.error(error);
    if (values.keep) keep(join(values.keep, basename(path, '.html')), old, linked);
    const isAsBefore = linked.needsLinking ? old.errors.length > 0 : differing === 0;
    if (!isAsBefore || colours < 100 || linked.errors.length > 0 || linked.reports.length === 0) process.exitCode = 1;
  }
} finally {
  await browser.close();
  server.close();
}
