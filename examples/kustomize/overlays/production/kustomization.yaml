apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: production
resources:
  - ../../base
components:
  - ../../components/monitoring
replicas:
  - name: shop
    count: 3
patches:
  - path: limits.yaml
