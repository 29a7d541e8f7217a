# Each step is a layer of Kustomize. The results are those of kustomize 5.8.1.
---
name: a target keeps its type, and a new field is typed by its text
objects:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: source}, data: {host: db.local, port: "5432", url: "a:b:c"}}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: x, b: 1}}
steps:
- replacements:
  - source: {kind: ConfigMap, fieldPath: data.port}
    targets:
    - {select: {kind: Widget}, fieldPaths: [spec.a, spec.b, spec.c.0.d], options: {create: true}}
expected:
- {"apiVersion": "v1", "data": {"host": "db.local", "port": "5432", "url": "a:b:c"}, "kind": "ConfigMap", "metadata": {"name": "source"}}
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"a": "5432", "b": 5432, "c": [{"d": 5432}]}}
---
name: delimiters
objects:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: source}, data: {host: db.local, port: "5432", url: "a:b:c"}}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: x/z, b: x/z, c: x/z}}
steps:
- replacements:
  - source: {kind: ConfigMap, fieldPath: data.url, options: {delimiter: ":", index: 1}}
    targets:
    - {select: {kind: Widget}, fieldPaths: [spec.a], options: {delimiter: /, index: -1}}
    - {select: {kind: Widget}, fieldPaths: [spec.b], options: {delimiter: /, index: 1}}
    - {select: {kind: Widget}, fieldPaths: [spec.c], options: {delimiter: /, index: 9}}
expected:
- {"apiVersion": "v1", "data": {"host": "db.local", "port": "5432", "url": "a:b:c"}, "kind": "ConfigMap", "metadata": {"name": "source"}}
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"a": "b/x/z", "b": "x/b", "c": "x/z/b"}}
---
name: an item pattern matches any part
objects:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: source}, data: {host: db.local, port: "5432", url: "a:b:c"}}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: [{name: web, v: x}, {name: webhook, v: x}, {name: db, v: x}], b: [x, z]}}
steps:
- replacements:
  - source: {kind: ConfigMap, fieldPath: data.host}
    targets:
    - {select: {kind: Widget}, fieldPaths: ["spec.a.[name=web].v", "spec.b.*"]}
    - {select: {kind: Widget}, fieldPaths: ["spec.a.[name=new].v", "metadata.labels.[a.io/b]"], options: {create: true}}
expected:
- {"apiVersion": "v1", "data": {"host": "db.local", "port": "5432", "url": "a:b:c"}, "kind": "ConfigMap", "metadata": {"name": "source"}}
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"labels": {"a.io/b": "db.local"}, "name": "a"}, "spec": {"a": [{"name": "web", "v": "db.local"}, {"name": "webhook", "v": "db.local"}, {"name": "db", "v": "x"}, {"name": "new", "v": "db.local"}], "b": ["db.local", "db.local"]}}
---
name: a whole mapping
objects:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: source}, data: {host: db.local, port: "5432", url: "a:b:c"}}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: {x: 1}}}
steps:
- replacements:
  - source: {kind: ConfigMap, fieldPath: data}
    targets:
    - {select: {kind: Widget}, fieldPaths: [spec.a]}
expected:
- {"apiVersion": "v1", "data": {"host": "db.local", "port": "5432", "url": "a:b:c"}, "kind": "ConfigMap", "metadata": {"name": "source"}}
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"a": {"host": "db.local", "port": "5432", "url": "a:b:c"}}}
---
name: documents inside strings
objects:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: source}, data: {host: db.local, port: "5432", url: "a:b:c"}}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {json: '{"b": {"c": "x"}, "a": "<"}', pretty: "{\n  \"c\": \"x\", \"d\": [{}, [1]]}", yaml: "c: x # note\nd:\n  - 1\n"}}
steps:
- replacements:
  - source: {kind: ConfigMap, fieldPath: data.host}
    targets:
    - {select: {kind: Widget}, fieldPaths: [spec.json.b.c, spec.pretty.c, spec.yaml.c]}
expected:
- {"apiVersion": "v1", "data": {"host": "db.local", "port": "5432", "url": "a:b:c"}, "kind": "ConfigMap", "metadata": {"name": "source"}}
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"json": "{\"a\":\"\\u003c\",\"b\":{\"c\":\"db.local\"}}", "pretty": "{\n  \"c\": \"db.local\",\n  \"d\": [\n    {},\n    [\n      1\n    ]\n  ]\n}", "yaml": "c: db.local # note\nd:\n- 1"}}
---
name: reject
objects:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: source}, data: {host: db.local, port: "5432", url: "a:b:c"}}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: x}}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: b}, spec: {a: x}}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: c, labels: {skip: me}}, spec: {a: x}}
steps:
- replacements:
  - sourceValue: z
    targets:
    - {select: {kind: Wid.*}, reject: [{name: b}, {labelSelector: skip}], fieldPaths: [spec.a]}
expected:
- {"apiVersion": "v1", "data": {"host": "db.local", "port": "5432", "url": "a:b:c"}, "kind": "ConfigMap", "metadata": {"name": "source"}}
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"a": "z"}}
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "b"}, "spec": {"a": "x"}}
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"labels": {"skip": "me"}, "name": "c"}, "spec": {"a": "x"}}
---
name: a missing target
objects:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: source}, data: {host: db.local, port: "5432", url: "a:b:c"}}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {}}
steps:
- replacements:
  - source: {kind: ConfigMap, fieldPath: data.host}
    targets:
    - {select: {kind: Widget}, fieldPaths: [spec.a]}
error: spec.a
---
name: a missing source
objects:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: source}, data: {host: db.local, port: "5432", url: "a:b:c"}}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: x}}
steps:
- replacements:
  - source: {kind: ConfigMap, fieldPath: data.none}
    targets:
    - {select: {kind: Widget}, fieldPaths: [spec.a]}
error: data.none
---
name: two sources
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: x}}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: b}, spec: {a: x}}
steps:
- replacements:
  - source: {kind: Widget}
    targets:
    - {select: {kind: Widget}, fieldPaths: [spec.a]}
error: multiple matches
