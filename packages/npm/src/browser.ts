// The entry for browsers and bundlers.

import { useModule } from './instance.js';

export * from './api.js';

const response = await fetch(new URL('./stagelink.wasm', import.meta.url));
if (!response.ok) throw new Error(`stagelink cannot load ${response.url}: status ${response.status}`);
// `instantiateStreaming` would refuse a server that does not know the MIME type.
const { module, instance } = await WebAssembly.instantiate(await response.arrayBuffer());
useModule(module, instance);
