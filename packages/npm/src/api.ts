export { type DeviceOptions, type LinkedDevice, linkPipelines } from './device.js';
export { type ErrorKind, LinkError } from './error.js';
export { type Code, type Linked, type Module, type Options, link } from './link.js';
export type * from './report.js';
