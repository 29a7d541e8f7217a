tag: latest
webReplicas: 1
