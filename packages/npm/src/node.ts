// The entry for Node. It waits for nothing, so `require` can load it too.

import { readFileSync } from 'node:fs';
import { useModule } from './instance.js';

export * from './api.js';

useModule(new WebAssembly.Module(readFileSync(new URL('./stagelink.wasm', import.meta.url))));
