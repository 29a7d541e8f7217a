apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: Service
    patch: |
      - op: add
        path: /metadata/annotations/prometheus.io~1scrape
        value: "true"
