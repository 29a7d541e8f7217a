# Each step is a layer of Kustomize. The results are those of kustomize 5.8.1.
---
name: patched items move to the front
objects:
- {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a}, {name: b, env: [{name: x}]}]}}
steps:
- patches:
  - patch: |-
      {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: b, env: [{name: z}]}, {name: c}]}}
expected:
- {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"env": [{"name": "z"}, {"name": "x"}], "name": "b"}, {"name": "c"}, {"name": "a"}]}}
---
name: a list with no merge key is replaced
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {containers: [{name: a}]}}
steps:
- patches:
  - patch: |-
      {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {containers: [{name: b}, {$patch: replace}]}}
expected:
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"containers": [{"name": "b"}, {"$patch": "replace"}]}}
---
name: an embedded object has its own merge keys
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {pod: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a}]}}}}
steps:
- patches:
  - patch: |-
      {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {pod: {spec: {containers: [{name: b}]}}}}
expected:
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"pod": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"name": "b"}, {"name": "a"}]}}}}
---
name: a quoted target keeps its type
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: "1", b: 1, c: x}}
steps:
- patches:
  - patch: |-
      {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: 2, b: "2", c: 3}}
expected:
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"a": "2", "b": "2", "c": 3}}
---
name: a null takes no quotes from a patch
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: null}}
steps:
- patches:
  - patch: |-
      {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: "x"}}
- patches:
  - patch: |-
      {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: 2}}
expected:
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"a": 2}}
---
name: null deletes, in new mappings too
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: 1, kept: null, gone: }}
steps:
- patches:
  - patch: |-
      {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: null, b: {c: null, d: 1}}}
expected:
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"b": {"d": 1}, "kept": null}}
---
name: directives on mappings
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: {x: 1}, b: {x: 1}}}
steps:
- patches:
  - patch: |-
      {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: {$patch: replace, z: 2}, b: {$patch: delete}}}
expected:
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"a": {"z": 2}}}
---
name: directives on items
objects:
- {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: x}, {name: b}]}}
steps:
- patches:
  - patch: |-
      {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, $patch: replace, tty: true}, {name: b, $patch: delete}]}}
expected:
- {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"image": "x", "name": "a"}]}}
---
name: a directive on a list
objects:
- {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a}]}}
steps:
- patches:
  - patch: |-
      {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: b}, {$patch: replace}]}}
expected:
- {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"name": "b"}]}}
---
name: a whole object is deleted but not replaced
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {x: 1}}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: b}, spec: {x: 1}}
steps:
- patches:
  - patch: |-
      {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, $patch: delete}
- patches:
  - patch: |-
      {apiVersion: example.com/v1, kind: Widget, metadata: {name: b}, $patch: replace}
expected:
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "b"}, "spec": {"x": 1}}
---
name: of repeated items the last wins, unpatched
objects:
- {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: x}, {name: b}, {name: a, image: z}]}}
steps:
- patches:
  - patch: |-
      {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, tty: true}]}}
expected:
- {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"image": "z", "name": "a"}, {"name": "b"}]}}
---
name: an item with no key pushes out the others
objects:
- {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a}, {name: b}]}}
steps:
- patches:
  - patch: |-
      {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, tty: true}, {image: x}]}}
expected:
- {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"name": "a", "tty": true}]}}
---
name: lists of scalars are united
objects:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a, finalizers: [a, b]}}
steps:
- patches:
  - patch: |-
      {apiVersion: v1, kind: ConfigMap, metadata: {name: a, finalizers: [c, b]}}
expected:
- {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"finalizers": ["c", "b", "a"], "name": "a"}}
---
name: ports with two keys keep their order
objects:
- {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 1, protocol: TCP}, {port: 2, protocol: TCP}]}}
steps:
- patches:
  - patch: |-
      {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 2, protocol: TCP, name: x}, {port: 2, protocol: UDP}]}}
expected:
- {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}, "spec": {"ports": [{"port": 2, "protocol": "UDP"}, {"port": 1, "protocol": "TCP"}, {"name": "x", "port": 2, "protocol": "TCP"}]}}
---
name: a port is not patched if only one side has a protocol
objects:
- {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 1}, {port: 2, protocol: TCP}]}}
steps:
- patches:
  - patch: |-
      {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 1, protocol: TCP, name: x}, {port: 2, name: z}]}}
expected:
- {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}, "spec": {"ports": [{"port": 1}, {"port": 2, "protocol": "TCP"}]}}
---
name: a patch with a target turns a null label into text
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a, labels: {a: b}}, spec: {}}
steps:
- patches:
  - patch: |-
      {apiVersion: example.com/v1, kind: Widget, metadata: {name: other, namespace: x, labels: {a: null, c: 1}}, spec: {}}
    target: {kind: Widget}
expected:
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"labels": {"a": "null", "c": "1"}, "name": "a"}, "spec": {}}
---
name: kinds of values must agree
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: {b: [1]}}}
steps:
- patches:
  - patch: |-
      {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: {b: 1}}}
error: .spec.a.b
---
name: an unknown directive
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: {b: 1}}}
steps:
- patches:
  - patch: |-
      {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: {$patch: drop}}}
error: drop
---
name: a port without its number changes nothing
objects:
- {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{name: web, port: 80}]}}
steps:
- patches:
  - patch: |-
      {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{name: web, targetPort: 8080}]}}
expected:
- {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}, "spec": {"ports": [{"name": "web", "port": 80}]}}
