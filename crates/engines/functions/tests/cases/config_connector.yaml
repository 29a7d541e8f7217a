name: services take the place of those of an earlier run
image: gcr.io/kpt-fn/enable-gcp-services:v0.1
items:
- apiVersion: blueprints.cloud.google.com/v1alpha1
  kind: ProjectServiceSet
  metadata: {name: shop, namespace: ops, annotations: {keep: false}}
  spec: {services: [sql.googleapis.com], projectID: p1}
- metadata: {annotations: {blueprints.cloud.google.com/ownerReference: blueprints.cloud.google.com/ProjectServiceSet/shop}}
expected:
- apiVersion: blueprints.cloud.google.com/v1alpha1
  kind: ProjectServiceSet
  metadata: {name: shop, namespace: ops, annotations: {keep: false, config.kubernetes.io/local-config: "true"}}
  spec: {services: [sql.googleapis.com], projectID: p1}
- apiVersion: serviceusage.cnrm.cloud.google.com/v1beta1
  kind: Service
  metadata:
    name: shop-sql
    namespace: ops
    annotations: {keep: "false", blueprints.cloud.google.com/ownerReference: blueprints.cloud.google.com/ProjectServiceSet/shop}
  spec: {resourceID: sql.googleapis.com, projectRef: {external: p1}}
---
name: a service without a domain
image: enable-gcp-services
items: [{apiVersion: blueprints.cloud.google.com/v1alpha1, kind: ProjectServiceSet, spec: {services: [sql]}}]
error: '"sql" is not the name of a service'
---
name: folders from a subtree
image: generate-folders:v0.1
items:
- &hierarchy
  apiVersion: blueprints.cloud.google.com/v1alpha3
  kind: ResourceHierarchy
  metadata: {namespace: ops, annotations: {a: b, config.kubernetes.io/local-config: "true"}}
  spec:
    parentRef: {external: 123}
    subtrees: {teams: [Bob's_Shop, null, 7]}
    config: [{Test Bed: {$subtree: teams}}]
- {apiVersion: &v resourcemanager.cnrm.cloud.google.com/v1beta1, kind: Folder, metadata: {name: test-bed, namespace: ops}}
expected:
- *hierarchy
- apiVersion: *v
  kind: Folder
  metadata: {name: test-bed, namespace: ops, annotations: {a: b}}
  spec: {displayName: Test Bed, organizationRef: {external: "123"}}
- apiVersion: *v
  kind: Folder
  metadata: {name: test-bed.bobs-shop, namespace: ops, annotations: {a: b}}
  spec: {displayName: Bob's_Shop, folderRef: {name: test-bed}}
warning: a folder whose name is no string is left out
---
name: the latest release makes a folder wait for its parent
image: generate-folders
items:
- &hierarchy
  apiVersion: blueprints.cloud.google.com/v1alpha3
  kind: ResourceHierarchy
  metadata: {namespace: ops}
  spec: {parentRef: {kind: Folder, external: "9"}, config: [{a: [b]}]}
expected:
- *hierarchy
- apiVersion: &v resourcemanager.cnrm.cloud.google.com/v1beta1
  kind: Folder
  metadata: {name: a, namespace: ops}
  spec: {displayName: a, folderRef: {external: "9"}}
- apiVersion: *v
  kind: Folder
  metadata:
    name: a.b
    namespace: ops
    annotations: {config.kubernetes.io/depends-on: resourcemanager.cnrm.cloud.google.com/namespaces/ops/Folder/a}
  spec: {displayName: b, folderRef: {name: a}}
---
name: folders from layers
image: generate-folders:v0.1.1
items:
- &hierarchy {apiVersion: cft.dev/v1alpha1, kind: ResourceHierarchy, spec: {organization: o, layers: [x, z], config: {x: [a], z: [b]}}}
expected:
- *hierarchy
- apiVersion: &v resourcemanager.cnrm.cloud.google.com/v1beta1
  kind: Folder
  metadata: {name: a, annotations: {cnrm.cloud.google.com/organization-id: o}}
  spec: {displayName: a}
- apiVersion: *v
  kind: Folder
  metadata: {name: a.b, annotations: {cnrm.cloud.google.com/folder-ref: a}}
  spec: {displayName: b}
---
name: a subtree that uses itself
image: generate-folders:v0.1
items:
- apiVersion: cft.dev/v1alpha2
  kind: ResourceHierarchy
  spec: {parentRef: {external: o}, subtrees: {s: [{b: {$subtree: s}}]}, config: [{a: {$subtree: s}}]}
error: the folder b needs a list, or a $subtree that is defined before it
---
name: set-project-id fills only what is empty
image: set-project-id:v0.2
data: {project-id: p1}
items:
- {kind: Kptfile}
- {kind: Kptfile, pipeline: {mutators: [{image: apply-setters, configMap: {project-id: own}}]}}
- {apiVersion: sql.cnrm.cloud.google.com/v1}
- {apiVersion: sql.cnrm.cloud.google.com/v1, metadata: {annotations: {cnrm.cloud.google.com/project-id: own}}}
- {apiVersion: core.cnrm.cloud.google.com/v1}
expected:
- {kind: Kptfile, pipeline: {mutators: [{image: "gcr.io/kpt-fn/apply-setters:v0.2", configMap: {project-id: p1}}]}}
- {kind: Kptfile, pipeline: {mutators: [{image: apply-setters, configMap: {project-id: own}}]}}
- {apiVersion: sql.cnrm.cloud.google.com/v1, metadata: {annotations: {cnrm.cloud.google.com/project-id: p1}}}
- {apiVersion: sql.cnrm.cloud.google.com/v1, metadata: {annotations: {cnrm.cloud.google.com/project-id: own}}}
- {apiVersion: core.cnrm.cloud.google.com/v1}
