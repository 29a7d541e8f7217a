replicas: 1
image: nginx
settings:
  CURRENCY: EUR

cache:
  enabled: false
