apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      containers:
        - name: argocd-repo-server
          env:
            # By default the repository is sent in messages of 1 KiB.
            - {name: ARGOCD_CMP_CHUNK_SIZE, value: "65536"}
        - name: hydrant
          image: hydrant
          args: [serve, "--metrics-address=0.0.0.0:8085"]
          env:
            - {name: HYDRANT_CACHE_DIR, value: /var/cache/hydrant}
            - {name: SOPS_AGE_KEY_FILE, value: /etc/hydrant/age/keys.txt}
          ports:
            - {name: hydrant-metrics, containerPort: 8085}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 256Mi}
          readinessProbe:
            exec: {command: [hydrant, health]}
            periodSeconds: 5
            timeoutSeconds: 6
          livenessProbe:
            exec: {command: [hydrant, health]}
            periodSeconds: 30
            timeoutSeconds: 6
          securityContext:
            runAsNonRoot: true
            runAsUser: 999
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
            # Not the repo-server's /tmp, which holds every project's checkout.
            - {name: hydrant-scratch, mountPath: /tmp}
            - {name: hydrant-downloads, mountPath: /var/cache/hydrant}
            - {name: hydrant-age, mountPath: /etc/hydrant/age, readOnly: true}
      volumes:
        - {name: hydrant-scratch, emptyDir: {}}
        - {name: hydrant-downloads, emptyDir: {}}
        - name: hydrant-age
          secret: {secretName: hydrant-age, optional: true}
