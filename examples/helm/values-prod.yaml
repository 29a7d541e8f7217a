replicas: 3

cache:
  enabled: true
  memory: 1gb
