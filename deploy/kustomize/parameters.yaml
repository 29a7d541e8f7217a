apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cmd-params-cm
data:
  # The repo-server packs the whole repository for each request, and .git is most of it.
  reposerver.plugin.tar.exclusions: .git/*
