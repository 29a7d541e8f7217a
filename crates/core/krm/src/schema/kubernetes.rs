//! What Kustomize knows of Kubernetes' own kinds, which is Kubernetes 1.21: the scope of each,
//! and the way to each list that is merged by key.

/// A field on the way to a merged list.
#[derive(Debug)]
pub(super) struct Field {
    pub(super) name: &'static str,
    /// Set for a merged list. With no keys, its items are scalars.
    pub(super) merge_keys: Option<&'static [&'static str]>,
    /// The fields of the value, or of each item of a list.
    pub(super) fields: Fields,
}

pub(super) type Fields = &'static [Field];

const fn object(name: &'static str, fields: Fields) -> Field {
    Field { name, merge_keys: None, fields }
}

const fn list(name: &'static str, keys: &'static [&'static str], fields: Fields) -> Field {
    Field { name, merge_keys: Some(keys), fields }
}

const NAME: &[&str] = &["name"];
const OBJECT_META: Fields = &[list("finalizers", &[], &[]), list("ownerReferences", &["uid"], &[])];
const METADATA: Field = object("metadata", OBJECT_META);
const CONDITIONS: Field = list("conditions", &["type"], &[]);
const STATUS: Field = object("status", &[CONDITIONS]);

const ENV: Field = list("env", NAME, &[]);
const MOUNTS: Field = list("volumeMounts", &["mountPath"], &[]);
const DEVICES: Field = list("volumeDevices", &["devicePath"], &[]);
const CONTAINER: Fields =
    &[ENV, MOUNTS, DEVICES, list("ports", &["containerPort", "protocol"], &[])];
const VOLUME: Fields = &[object("ephemeral", &[object("volumeClaimTemplate", &[METADATA])])];
const POD_SPEC: Fields = &[
    list("containers", NAME, CONTAINER),
    list("initContainers", NAME, CONTAINER),
    list("ephemeralContainers", NAME, &[ENV, MOUNTS, DEVICES]),
    list("volumes", NAME, VOLUME),
    list("imagePullSecrets", NAME, &[]),
    list("hostAliases", &["ip"], &[]),
    list("topologySpreadConstraints", &["topologyKey", "whenUnsatisfiable"], &[]),
];
const POD_TEMPLATE_SPEC: Fields = &[METADATA, object("spec", POD_SPEC)];
const WORKLOAD_SPEC: Fields = &[object("template", POD_TEMPLATE_SPEC)];
const JOB_TEMPLATE_SPEC: Fields = &[METADATA, object("spec", WORKLOAD_SPEC)];
const SERVICE_SPEC: Fields = &[list("ports", &["port", "protocol"], &[])];

const PLAIN: Fields = &[METADATA];
const WITH_STATUS: Fields = &[METADATA, STATUS];
const WORKLOAD: Fields = &[METADATA, STATUS, object("spec", WORKLOAD_SPEC)];
const CRON_JOB: Fields = &[METADATA, object("spec", &[object("jobTemplate", JOB_TEMPLATE_SPEC)])];
const POD: Fields = &[
    METADATA,
    object("spec", POD_SPEC),
    object("status", &[CONDITIONS, list("podIPs", &["ip"], &[])]),
];
const POD_TEMPLATE: Fields = &[METADATA, object("template", POD_TEMPLATE_SPEC)];
const SERVICE: Fields = &[METADATA, STATUS, object("spec", SERVICE_SPEC)];
const SERVICE_ACCOUNT: Fields = &[METADATA, list("secrets", NAME, &[])];
const WEBHOOKS: Fields = &[METADATA, list("webhooks", NAME, &[])];
const CSI_NODE: Fields = &[METADATA, object("spec", &[list("drivers", NAME, &[])])];
const COMPONENT_STATUS: Fields = &[METADATA, CONDITIONS];
const NODE: Fields = &[
    METADATA,
    object("spec", &[list("podCIDRs", &[], &[])]),
    object("status", &[CONDITIONS, list("addresses", &["type"], &[])]),
];
pub(super) const KUSTOMIZATION: Fields =
    &[list("configMapGenerator", NAME, &[]), list("secretGenerator", NAME, &[])];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Namespace,
    Cluster,
}

/// The scope of a kind, where it has one, and its merged lists.
pub(super) fn describe(group: &str, version: &str, kind: &str) -> Option<(Option<Scope>, Fields)> {
    const NAMESPACE: Option<Scope> = Some(Scope::Namespace);
    const CLUSTER: Option<Scope> = Some(Scope::Cluster);
    const V1: &[&str] = &["v1"];
    const BETA: &[&str] = &["v1beta1"];
    const BOTH: &[&str] = &["v1", "v1beta1"];

    let (versions, scope, fields) = match (group, kind) {
        ("", "ConfigMap" | "Secret" | "Endpoints" | "Event" | "LimitRange" | "ResourceQuota")
        | ("apps", "ControllerRevision")
        | ("autoscaling", "Scale")
        | ("networking.k8s.io", "NetworkPolicy") => (V1, NAMESPACE, PLAIN),
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
        | ("batch", "Job")
        | ("", "ReplicationController") => (V1, NAMESPACE, WORKLOAD),
        ("", "Service") => (V1, NAMESPACE, SERVICE),
        ("", "ServiceAccount") => (V1, NAMESPACE, SERVICE_ACCOUNT),
        ("", "Pod") => (V1, NAMESPACE, POD),
        ("", "PodTemplate") => (V1, NAMESPACE, POD_TEMPLATE),
        ("", "PersistentVolumeClaim") => (V1, NAMESPACE, WITH_STATUS),
        ("", "Namespace") => (V1, CLUSTER, WITH_STATUS),
        ("", "Node") => (V1, CLUSTER, NODE),
        ("", "ComponentStatus") => (V1, CLUSTER, COMPONENT_STATUS),
        ("", "PersistentVolume" | "NodeProxyOptions") => (V1, CLUSTER, PLAIN),
        ("batch", "CronJob") => (BOTH, NAMESPACE, CRON_JOB),
        ("policy", "PodDisruptionBudget") => (BOTH, NAMESPACE, WITH_STATUS),
        ("autoscaling", "HorizontalPodAutoscaler") => {
            (&["v1", "v2beta1", "v2beta2"][..], NAMESPACE, PLAIN)
        }
        ("rbac.authorization.k8s.io", "Role" | "RoleBinding")
        | ("networking.k8s.io", "Ingress")
        | ("coordination.k8s.io", "Lease")
        | ("discovery.k8s.io", "EndpointSlice")
        | ("events.k8s.io", "Event") => (BOTH, NAMESPACE, PLAIN),
        ("extensions", "Ingress") | ("storage.k8s.io", "CSIStorageCapacity") => {
            (BETA, NAMESPACE, PLAIN)
        }
        ("rbac.authorization.k8s.io", "ClusterRole" | "ClusterRoleBinding")
        | ("apiextensions.k8s.io", "CustomResourceDefinition")
        | ("certificates.k8s.io", "CertificateSigningRequest")
        | ("networking.k8s.io", "IngressClass")
        | ("node.k8s.io", "RuntimeClass")
        | ("scheduling.k8s.io", "PriorityClass")
        | ("storage.k8s.io", "CSIDriver" | "StorageClass" | "VolumeAttachment") => {
            (BOTH, CLUSTER, PLAIN)
        }
        ("storage.k8s.io", "CSINode") => (BOTH, CLUSTER, CSI_NODE),
        ("apiregistration.k8s.io", "APIService") => (BOTH, CLUSTER, WITH_STATUS),
        (
            "admissionregistration.k8s.io",
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration",
        ) => (BOTH, CLUSTER, WEBHOOKS),
        ("flowcontrol.apiserver.k8s.io", "FlowSchema" | "PriorityLevelConfiguration")
        | ("policy", "PodSecurityPolicy") => (BETA, CLUSTER, PLAIN),
        ("", "Binding") | ("authentication.k8s.io", "TokenRequest") => (V1, None, PLAIN),
        ("policy", "Eviction") => (BETA, None, PLAIN),
        ("authentication.k8s.io", "TokenReview")
        | (
            "authorization.k8s.io",
            "SubjectAccessReview"
            | "LocalSubjectAccessReview"
            | "SelfSubjectAccessReview"
            | "SelfSubjectRulesReview",
        ) => (BOTH, None, PLAIN),
        _ => return None,
    };
    versions.contains(&version).then_some((scope, fields))
}

/// The fields of a Kubernetes type that a custom schema refers to by name.
pub(super) fn definition(name: &str) -> Option<Fields> {
    let (_, short_name) = name.strip_prefix("io.k8s.")?.rsplit_once('.')?;
    Some(match short_name {
        "ObjectMeta" => OBJECT_META,
        "Container" => CONTAINER,
        "Volume" => VOLUME,
        "PodSpec" => POD_SPEC,
        "PodTemplateSpec" => POD_TEMPLATE_SPEC,
        "JobTemplateSpec" => JOB_TEMPLATE_SPEC,
        "ServiceSpec" => SERVICE_SPEC,
        "DeploymentSpec" | "StatefulSetSpec" | "DaemonSetSpec" | "ReplicaSetSpec" | "JobSpec" => {
            WORKLOAD_SPEC
        }
        _ => return None,
    })
}
