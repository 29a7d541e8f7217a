apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
helmGlobals:
  chartHome: .
helmCharts:
  - name: chart
    releaseName: shop
    valuesInline:
      replicas: 1 # kpt-set: ${replicas}
patches:
  - path: limits.yaml
