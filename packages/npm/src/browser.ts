// The entry for browsers and bundlers.

import { useModule } from './instance.js';

export * from './api.js';

const response = await fetch(new URL('./stagelink.wasm', import.meta.url));
if (!response.ok) throw new Error(`stagelink cannot load ${response.url}: status ${response.status}`);
// `compileStreaming` would refuse a server that does not know the MIME type.
useModule(await WebAssembly.compile(await response.arrayBuffer()));
