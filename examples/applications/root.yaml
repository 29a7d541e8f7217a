# An app of apps: Argo CD applies the files of apps/.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: root
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/deploy.git
    targetRevision: HEAD
    path: examples/applications/apps
  destination:
    server: https://kubernetes.default.svc
    namespace: argocd
