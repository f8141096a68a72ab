// The pipelines in some folders: each pair NAME.vert.spv and NAME.frag.spv, and each vertex entry point of WGSL with
// each fragment entry point of its folder.

import { readFileSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';

const withoutComments = (code) => code.replace(/\/\/.*|\/\*[^]*?\*\//g, ' ');

/** The stage, the name, the parameters and the result of each entry point. */
export function entryPoints(code) {
  const heads = withoutComments(code).matchAll(/@(vertex|fragment)\b[^{]*?\bfn\s+(\w+)\s*\(([^{]*)\{/g);
  return Array.from(heads, ([, stage, name, rest]) => {
    const [parameters, result = ''] = rest.split('->');
    return { stage, name, parameters, result };
  });
}

/** The parameters or the result of an entry point, with the members of each struct that they name. */
export function withMembers(code, text) {
  const structs = withoutComments(code).matchAll(/\bstruct\s+(\w+)\s*\{([^}]*)\}/g);
  const named = Array.from(structs).filter(([, name]) => new RegExp(`\\b${name}\\b`).test(text));
  return [text, ...named.map(([, , members]) => members)].join(',');
}

/** Each has a `name` and its `stages`, as `link` takes them. */
export function pipelinesIn(folders) {
  const files = folders.flatMap((it) => readdirSync(it, { recursive: true }).map((name) => join(it, name))).sort();
  const binary = files
    .filter((path) => path.endsWith('.vert.spv'))
    .map((path) => ({ name: path, paths: [path, path.replace(/vert\.spv$/, 'frag.spv')] }))
    .filter(({ paths }) => files.includes(paths[1]))
    .map(({ name, paths }) => ({ name, stages: paths.map((path) => ({ path, code: readFileSync(path) })) }));
  const entries = files
    .filter((path) => path.endsWith('.wgsl'))
    .map((path) => ({ path, code: readFileSync(path, 'utf8') }))
    .flatMap((file) => entryPoints(file.code).map(({ stage, name }) => ({ ...file, stage, entries: [name] })));
  const partners = (vertex) => entries.filter((it) => it.stage === 'fragment' && dirname(it.path) === dirname(vertex.path));
  const pairs = entries.filter((it) => it.stage === 'vertex').flatMap((it) => partners(it).map((other) => [it, other]));
  const named = (stages) => ({ name: stages.map((it) => `${it.path}:${it.entries}`).join(' '), stages });
  return [...binary, ...pairs.map(named)];
}
