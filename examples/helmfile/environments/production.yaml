tag: 1.4.2
webReplicas: 3
