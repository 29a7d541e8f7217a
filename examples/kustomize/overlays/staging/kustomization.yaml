apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: staging
resources:
  - ../../base
configMapGenerator:
  - name: shop
    behavior: merge
    literals:
      - LOG_LEVEL=debug
