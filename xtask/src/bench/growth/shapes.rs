//! The ways in which an app can be large.

pub(super) struct Shape {
    pub(super) engine: &'static str,
    /// How many of `unit` a large but ordinary app has.
    pub(super) usual: usize,
    pub(super) unit: &'static str,
    /// For each unit, the text between `«` and `»` is repeated, and so is a file with `№` in its
    /// path. `№` stands for the unit's number.
    pub(super) files: &'static [File],
}

type File = (&'static str, &'static str);

macro_rules! app {
    () => {
        "---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-№, namespace: team-№, labels: {app: app-№}}
spec:
  replicas: 1 # kpt-set: ${count-№}
  template:
    spec:
      containers:
      - {name: app, image: 'example.com/app-№:v1', envFrom: [{configMapRef: {name: app-№}}]}
---
apiVersion: v1
kind: Service
metadata: {name: app-№, namespace: team-№, labels: {app: app-№}}
spec: {selector: {app: app-№}, ports: [{port: 80}]}
"
    };
}

const APP: &str = app!();
const ALL_APPS: File = ("all.yaml", concat!("«", app!(), "»"));
const PATCH: File = ("patch.json", r#"[{"op": "add", "path": "/spec/paused", "value": true}]"#);
const CHART: &str = "apiVersion: v2\nname: bench\nversion: 1.0.0\n";
const LOCAL_CHART: File = ("chart/Chart.yaml", CHART);
const RELEASE_MAP: File = (
    "chart/templates/map.yaml",
    "kind: ConfigMap\napiVersion: v1\nmetadata:\n  name: {{ .Release.Name }}\n",
);

const LOOP: &str = "{{ range .Values.apps }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ tpl .name $ }}
data: {{ toYaml . | nindent 2 }}
{{ end }}";

const PIPELINE: &str = "apiVersion: kpt.dev/v1
kind: Kptfile
metadata: {name: bench-№}
pipeline:
  mutators:
  - {image: 'set-namespace:v0.4', configMap: {namespace: shop}}
  - {image: 'set-labels:v0.2', configMap: {team: checkout}}
  - {image: 'ensure-name-substring:v0.2', configMap: {prepend: a-}}
";

pub(super) const SHAPES: &[Shape] = &[
    Shape { engine: "plain", usual: 500, unit: "files", files: &[("app-№.yaml", APP)] },
    Shape { engine: "plain", usual: 500, unit: "apps in one file", files: &[ALL_APPS] },
    Shape {
        engine: "plain",
        usual: 5000,
        unit: "keys in one object",
        files: &[(
            "map.yaml",
            "kind: ConfigMap\napiVersion: v1\nmetadata: {name: a}\ndata:\n«  key-№: text\n»",
        )],
    },
    Shape {
        engine: "Helm",
        usual: 500,
        unit: "templates",
        files: &[("Chart.yaml", CHART), ("templates/app-№.yaml", APP)],
    },
    Shape {
        engine: "Helm",
        usual: 500,
        unit: "apps in a loop",
        files: &[
            ("Chart.yaml", CHART),
            ("values.yaml", "apps:\n«  app-№: {image: nginx, name: \"{{ .Release.Name }}-№\"}\n»"),
            ("templates/all.yaml", LOOP),
        ],
    },
    Shape {
        engine: "Helm",
        usual: 100,
        unit: "subcharts",
        files: &[
            (
                "Chart.yaml",
                "apiVersion: v2\nname: bench\nversion: 1.0.0\ndependencies:\n«- {name: sub-№, version: 1.0.0, condition: sub-№.enabled}\n»",
            ),
            ("values.yaml", "global: {team: a}\n«sub-№: {enabled: true}\n»"),
            ("charts/sub-№/Chart.yaml", "apiVersion: v2\nname: sub-№\nversion: 1.0.0\n"),
            ("charts/sub-№/templates/app.yaml", APP),
            ("charts/sub-№/templates/_names.tpl", r#"{{ define "name-№" }}a{{ end }}"#),
        ],
    },
    Shape {
        engine: "Helm",
        usual: 500,
        unit: "files in a ConfigMap",
        files: &[
            ("Chart.yaml", CHART),
            ("files/№.txt", "text"),
            (
                "templates/map.yaml",
                "kind: ConfigMap\napiVersion: v1\nmetadata: {name: a}\ndata: {{ (.Files.Glob \"files/*\").AsConfig | nindent 2 }}",
            ),
        ],
    },
    Shape {
        engine: "Kustomize",
        usual: 200,
        unit: "bases",
        files: &[
            ("kustomization.yaml", "namePrefix: a-\nresources:\n«- app-№\n»"),
            ("app-№/kustomization.yaml", "resources: [app.yaml]\nnameSuffix: -b"),
            ("app-№/app.yaml", APP),
        ],
    },
    Shape {
        engine: "Kustomize",
        usual: 300,
        unit: "copies of a base",
        files: &[
            ("kustomization.yaml", "resources:\n«- copy-№\n»"),
            ("copy-№/kustomization.yaml", "namePrefix: copy-№-\nresources: [../base]"),
            (
                "base/kustomization.yaml",
                "resources: [app.yaml]\nconfigMapGenerator: [{name: app-0, namespace: team-0}]",
            ),
            ("base/app.yaml", APP),
        ],
    },
    Shape {
        engine: "Kustomize",
        usual: 100,
        unit: "components",
        files: &[
            ALL_APPS,
            ("kustomization.yaml", "resources: [all.yaml]\ncomponents:\n«- part-№\n»"),
            ("part-№/kustomization.yaml", "kind: Component\nreplicas: [{name: app-№, count: 2}]"),
        ],
    },
    Shape {
        engine: "Kustomize",
        usual: 500,
        unit: "generators",
        files: &[
            ALL_APPS,
            (
                "kustomization.yaml",
                "resources: [all.yaml]\nnamePrefix: a-\nconfigMapGenerator:\n«- {name: app-№, namespace: team-№, literals: [a=b]}\n»",
            ),
        ],
    },
    Shape {
        engine: "Kustomize",
        usual: 500,
        unit: "images",
        files: &[
            ALL_APPS,
            (
                "kustomization.yaml",
                "resources: [all.yaml]\nimages:\n«- {name: example.com/app-№, newTag: v2}\n»",
            ),
        ],
    },
    Shape {
        engine: "Kustomize",
        usual: 500,
        unit: "patches by name",
        files: &[
            ALL_APPS,
            PATCH,
            (
                "kustomization.yaml",
                "resources: [all.yaml]\npatches:\n«- {target: {name: app-№}, path: patch.json}\n»",
            ),
        ],
    },
    Shape {
        engine: "Kustomize",
        usual: 500,
        unit: "patches by pattern",
        files: &[
            ALL_APPS,
            PATCH,
            (
                "kustomization.yaml",
                "resources: [all.yaml]\npatches:\n«- {target: {name: '.*pp-№'}, path: patch.json}\n»",
            ),
        ],
    },
    Shape {
        engine: "Kustomize",
        usual: 500,
        unit: "patches by label",
        files: &[
            ALL_APPS,
            PATCH,
            (
                "kustomization.yaml",
                "resources: [all.yaml]\npatches:\n«- {target: {labelSelector: app=app-№}, path: patch.json}\n»",
            ),
        ],
    },
    Shape {
        engine: "Kustomize",
        usual: 500,
        unit: "patches by namespace",
        files: &[
            ALL_APPS,
            PATCH,
            (
                "kustomization.yaml",
                "resources: [all.yaml]\npatches:\n«- {target: {kind: Service, namespace: team-№}, path: patch.json}\n»",
            ),
        ],
    },
    Shape {
        engine: "Kustomize",
        usual: 500,
        unit: "replacements by label",
        files: &[
            ALL_APPS,
            (
                "kustomization.yaml",
                "resources: [all.yaml]\nreplacements:\n«- {sourceValue: a, targets: [{select: {labelSelector: app=app-№}, fieldPaths: [metadata.labels.app]}]}\n»",
            ),
        ],
    },
    Shape {
        engine: "kpt",
        usual: 500,
        unit: "files",
        files: &[("Kptfile", PIPELINE), ("app-№.yaml", APP)],
    },
    Shape {
        engine: "kpt",
        usual: 100,
        unit: "subpackages",
        files: &[("Kptfile", PIPELINE), ("app-№/Kptfile", PIPELINE), ("app-№/app.yaml", APP)],
    },
    Shape {
        engine: "kpt",
        usual: 500,
        unit: "setters",
        files: &[
            (
                "Kptfile",
                "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata: {name: bench}\npipeline:\n  mutators:\n  - image: apply-setters:v0.2\n    configMap:\n«      count-№: \"2\"\n»",
            ),
            ALL_APPS,
        ],
    },
    Shape {
        engine: "Helmfile",
        usual: 100,
        unit: "releases",
        files: &[
            (
                "helmfile.yaml",
                "releases:\n- {name: base, chart: ./chart}\n«- {name: app-№, chart: ./chart, needs: [base]}\n»",
            ),
            LOCAL_CHART,
            RELEASE_MAP,
        ],
    },
    Shape {
        engine: "Helmfile",
        usual: 50,
        unit: "nested helmfiles",
        files: &[
            ("helmfile.yaml", "helmfiles:\n«- app-№.yaml\n»"),
            ("app-№.yaml", "releases: [{name: app-№, chart: ./chart}]"),
            LOCAL_CHART,
            RELEASE_MAP,
        ],
    },
    Shape {
        engine: "Helmfile",
        usual: 500,
        unit: "values in HCL",
        files: &[
            (
                "helmfile.yaml",
                "environments: {default: {values: [a.hcl]}}\n---\nreleases: [{name: a, chart: ./chart}]",
            ),
            ("a.hcl", "values {\n«a№ = \"x\"\nb№ = upper(hv.a№)\n»}\n"),
            LOCAL_CHART,
            RELEASE_MAP,
        ],
    },
    Shape {
        engine: "KCL",
        usual: 500,
        unit: "objects",
        files: &[(
            "main.k",
            "_names = '«app-№ »'.split()\nitems = [{apiVersion = 'v1', kind = 'ConfigMap', metadata.name = name} for name in _names]",
        )],
    },
    Shape {
        engine: "KCL",
        usual: 50,
        unit: "files",
        files: &[
            ("app-№.k", "_app№ = {apiVersion = 'v1', kind = 'ConfigMap', metadata.name = 'app-№'}"),
            ("list.k", "items = [«_app№, »]"),
        ],
    },
];
