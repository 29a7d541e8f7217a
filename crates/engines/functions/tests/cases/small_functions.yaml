name: delete-annotations
image: delete-annotations
data: {annotationKeys: "a,b"}
items: [{metadata: {annotations: {a: x, b: x, c: x}}}]
expected: [{metadata: {annotations: {c: x}}}]
---
name: remove-local-config-resources
image: remove-local-config-resources:v0.1
items: [{kind: A, metadata: {annotations: {config.kubernetes.io/local-config: "True"}}}, {kind: B}]
expected: [{kind: B}]
---
name: set-enforcement-action
image: set-enforcement-action:v0.1
data: {enforcementAction: warn}
items: [{apiVersion: constraints.gatekeeper.sh/v1beta1, spec: {enforcementAction: deny}}, {apiVersion: v1}]
expected: [{apiVersion: constraints.gatekeeper.sh/v1beta1, spec: {enforcementAction: warn}}, {apiVersion: v1}]
---
name: an unknown action
image: set-enforcement-action:v0.1
data: {enforcementAction: allow}
error: deny, warn or dryrun
---
name: upsert-resource ignores the version
image: upsert-resource:v0.2
config: {kind: List, items: [{apiVersion: a/v2, kind: A, new: 1}, {apiVersion: b/v1, kind: A}]}
items: [{apiVersion: a/v1, kind: A, old: 1}]
expected: [{apiVersion: a/v2, kind: A, new: 1}, {apiVersion: b/v1, kind: A}]
---
name: a mutation from a comment
image: annotate-apply-time-mutations:v0.1
items:
- hosts:
  - none # apply-time-mutation: db-${sql.io/namespaces/shop/Database/main:$.status.id}.local
expected:
- hosts: ["db-${ref0}.local"]
  metadata:
    annotations:
      config.kubernetes.io/apply-time-mutation: |
        - sourcePath: $.status.id
          sourceRef:
            group: sql.io
            kind: Database
            name: main
            namespace: shop
          targetPath: $.hosts[0]
          token: ${ref0}
---
name: a Kustomization reads the package's files and local config
image: any
files: {patch.yaml: "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: NodePort}}"}
config:
  kind: Kustomization
  namePrefix: p-
  patches: [{path: patch.yaml}]
  replacements: [{source: {kind: Settings, fieldPath: type}, targets: [{select: {kind: Service}, fieldPaths: [spec.type]}]}]
items:
- &settings {apiVersion: v1, kind: Settings, metadata: {name: s, annotations: {config.kubernetes.io/local-config: "true"}}, type: ClusterIP}
- {apiVersion: v1, kind: Service, metadata: {name: a}}
expected: [*settings, {apiVersion: v1, kind: Service, metadata: {name: p-a}, spec: {type: ClusterIP}}]
