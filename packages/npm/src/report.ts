/** The command's JSON for one pipeline, whose fields the manual explains. */
export interface Report {
  version: number;
  before: Size;
  after: Size;
  stages: Stage[];
  boundaries: Boundary[];
  new_resource_uses: Record<string, string | number>[];
  new_bindings?: NewBinding[];
  split_attributes?: { name: string; location: number; count: number }[];
  fixed_uniforms?: Record<string, unknown>[];
  /** Why the modules came back unchanged, if they did. */
  copied?: string;
  warnings: string[];
}

export interface Size {
  slots: number;
  components: number;
  bytes: number;
}

export interface Place {
  location: number;
  component: number;
  patch: boolean;
}

export interface Stage {
  stage: string;
  entry: string;
  module: number;
  instructions_before: number;
  instructions_after: number;
  unused_bindings: { name: string; set: number; binding: number }[];
  unused_attributes: { name: string; location: number }[];
}

export interface Boundary {
  producer: string;
  consumer: string | null;
  before: Size;
  after: Size;
  varyings: { name: string; type: string; lanes: Lane[] }[];
  variables: { name: string; type: string; qualifiers: string; place: Place; slots: number }[];
}

export interface Lane {
  path: string;
  width: number;
  before: Place | null;
  after: Place | null;
  fate: string;
  reason: string | null;
  text: string;
}

export interface NewBinding {
  group: number;
  binding: number;
  name: string;
  type: string;
  old_binding: number | null;
  element: number | null;
}
