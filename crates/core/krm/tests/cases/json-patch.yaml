# Each step is a layer of Kustomize. The results are those of kustomize 5.8.1.
---
name: every operation
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: [1, 2], b: {"x/y": 1}}}
steps:
- patches:
  - patch: |-
      - {op: add, path: /spec/a/-, value: 3}
      - {op: move, from: /spec/b/x~1y, path: /spec/a/0}
      - {op: copy, from: /spec/a, path: /spec/c}
      - {op: remove, path: /spec/b}
      - {op: test, path: /spec/c/1, value: 1.0}
    target: {kind: Widget}
expected:
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"a": [1, 1, 2, 3], "c": [1, 1, 2, 3]}}
---
name: leniency
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: [1, 2]}}
steps:
- patches:
  - patch: |-
      - {op: replace, path: /spec/new, value: yes}
      - {op: remove, path: /spec/a/-1}
      - {op: test, path: /spec/none, value: null}
      - {op: add, path: /metadata/annotations/a, value: 1000000}
    target: {kind: Widget}
expected:
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"annotations": {"a": "1e+06"}, "name": "a"}, "spec": {"a": [1], "new": true}}
---
name: quotes are forgotten
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: "x", b: "1"}}
steps:
- patches:
  - patch: |-
      - {op: add, path: /spec/c, value: 1}
    target: {kind: Widget}
- patches:
  - patch: |-
      {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: 2, b: 2}}
expected:
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"a": 2, "b": "2", "c": 1}}
---
name: a missing parent
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {}}
steps:
- patches:
  - patch: |-
      - {op: add, path: /spec/a/b, value: 1}
    target: {kind: Widget}
error: /spec/a/b
---
name: an index past the end
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: [1]}}
steps:
- patches:
  - patch: |-
      - {op: replace, path: /spec/a/1, value: 1}
    target: {kind: Widget}
error: index 1
---
name: a failed test
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: 1}}
steps:
- patches:
  - patch: |-
      - {op: test, path: /spec/a, value: "1"}
    target: {kind: Widget}
error: test
