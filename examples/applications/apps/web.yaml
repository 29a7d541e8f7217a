# An Application for each overlay.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: web
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - git:
        repoURL: https://git.example.com/platform/deploy.git
        revision: HEAD
        directories:
          - path: examples/kustomize/overlays/*
  template:
    metadata:
      name: "web-{{ .path.basename }}"
    spec:
      project: default
      source:
        repoURL: https://git.example.com/platform/deploy.git
        targetRevision: HEAD
        path: "{{ .path.path }}"
        kustomize:
          commonAnnotations:
            example.com/app: $ARGOCD_APP_NAME
          commonAnnotationsEnvsubst: true
      destination:
        server: https://kubernetes.default.svc
        namespace: "{{ .path.basename }}"
