# Each step is a layer of Kustomize. The results are those of kustomize 5.8.1.
---
name: a namespace skips only kinds known to be cluster-scoped
objects:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a}}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}}
- {apiVersion: v1, kind: Namespace, metadata: {name: a}}
- {apiVersion: example.com/v1, kind: Namespace, metadata: {name: a}}
- {apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: a}}
steps:
- namespace: shop
expected:
- {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "shop"}}
- {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "a"}}
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a", "namespace": "shop"}}
- {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}
- {"apiVersion": "example.com/v1", "kind": "Namespace", "metadata": {"name": "a", "namespace": "shop"}}
- {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "a"}, "spec": {"service": {"namespace": "shop"}}}
---
name: only subjects named default move
objects:
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a}, subjects: [{kind: ServiceAccount, name: default}, {kind: ServiceAccount, name: other, namespace: x}]}
steps:
- namespace: shop
expected:
- {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": "a", "namespace": "shop"}, "subjects": [{"kind": "ServiceAccount", "name": "default", "namespace": "shop"}, {"kind": "ServiceAccount", "name": "other", "namespace": "x"}]}
---
name: some kinds take no prefix
objects:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
- {apiVersion: v1, kind: Namespace, metadata: {name: a}}
- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}}
- {apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: a}}
steps:
- namePrefix: p-
- nameSuffix: -s
expected:
- {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "p-a-s"}}
- {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}
- {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "a"}}
- {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "a"}}
---
name: labels create selectors and templates
objects:
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: a}}
- {apiVersion: v1, kind: Service, metadata: {name: a}}
- {apiVersion: batch/v1, kind: CronJob, metadata: {name: a}}
- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a}, spec: {volumeClaimTemplates: [{}]}}
steps:
- commonLabels: {tier: "1"}
expected:
- {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"labels": {"tier": "1"}, "name": "a"}, "spec": {"selector": {"matchLabels": {"tier": "1"}}, "template": {"metadata": {"labels": {"tier": "1"}}}}}
- {"apiVersion": "v1", "kind": "Service", "metadata": {"labels": {"tier": "1"}, "name": "a"}, "spec": {"selector": {"tier": "1"}}}
- {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"labels": {"tier": "1"}, "name": "a"}, "spec": {"jobTemplate": {"metadata": {"labels": {"tier": "1"}}, "spec": {"template": {"metadata": {"labels": {"tier": "1"}}}}}}}
- {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"labels": {"tier": "1"}, "name": "a"}, "spec": {"selector": {"matchLabels": {"tier": "1"}}, "template": {"metadata": {"labels": {"tier": "1"}}}, "volumeClaimTemplates": [{"metadata": {"labels": {"tier": "1"}}}]}}
---
name: labels cannot go in a list
objects:
- {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {selector: [a]}}
steps:
- commonLabels: {a: b}
error: spec/selector
---
name: labels that were added together change together
objects:
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: a}}
steps:
- commonLabels: {a: old, b: old}
- patches:
  - patch: |-
      {apiVersion: apps/v1, kind: Deployment, metadata: {name: a, labels: {a: new}}}
expected:
- {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"labels": {"a": "new", "b": "old"}, "name": "a"}, "spec": {"selector": {"matchLabels": {"a": "new", "b": "old"}}, "template": {"metadata": {"labels": {"a": "new", "b": "old"}}}}}
---
name: a JSON patch parts them
objects:
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: a}}
steps:
- commonAnnotations: {a: old}
- patches:
  - patch: |-
      - {op: add, path: /spec/paused, value: true}
    target: {kind: Deployment}
- patches:
  - patch: |-
      {apiVersion: apps/v1, kind: Deployment, metadata: {name: a, annotations: {a: new}}}
expected:
- {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"annotations": {"a": "new"}, "name": "a"}, "spec": {"paused": true, "template": {"metadata": {"annotations": {"a": "old"}}}}}
---
name: an image name is a pattern that ends before the tag
objects:
- {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{image: "a.b:1"}, {image: axb}, {image: "a.bc:1"}, {image: "a.b@sha256:12"}, {image: "h:5000/c:1"}, {image: "d1:2"}]}}
steps:
- images: [{name: a.b, newTag: "2"}, {name: "h:5000/c", digest: "sha256:ff"}, {name: "d[0-9]", newName: e}]
expected:
- {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"image": "a.b:2"}, {"image": "axb:2"}, {"image": "a.bc:1"}, {"image": "a.b:2"}, {"image": "h:5000/c@sha256:ff"}, {"image": "e:2"}]}}
---
name: a tag suffix is added twice in a pod and once elsewhere
objects:
- {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{image: "a:1"}]}}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {deep: {containers: [{image: "a:1"}]}}}
steps:
- images: [{name: a, tagSuffix: -x}]
expected:
- {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"image": "a:1-x-x"}]}}
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"deep": {"containers": [{"image": "a:1-x"}]}}}
---
name: images turn a null list into an empty one
objects:
- {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {initContainers: null, tolerations: null}}
steps:
- images: [{name: a, newTag: b}]
expected:
- {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"initContainers": [], "tolerations": null}}
---
name: replicas follow an old name and keep quotes
objects:
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {replicas: "1"}}
- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a}}
steps:
- namePrefix: p-
- replicas: [{name: a, count: 3}]
expected:
- {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "p-a"}, "spec": {"replicas": "3"}}
- {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "p-a"}, "spec": {"replicas": 3}}
---
name: a target matches the first name, and labels
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a, labels: {a: b}}, spec: {}}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: ab}, spec: {}}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: b, labels: {a: b}}, spec: {}}
steps:
- namePrefix: p-
- patches:
  - patch: |-
      {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {x: 1}}
    target: {name: a.*, labelSelector: a=b}
expected:
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"labels": {"a": "b"}, "name": "p-a"}, "spec": {"x": 1}}
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "p-ab"}, "spec": {}}
- {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"labels": {"a": "b"}, "name": "p-b"}, "spec": {}}
