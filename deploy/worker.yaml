apiVersion: apps/v1
kind: Deployment
metadata:
  name: twinserve-worker
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: twinserve
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: twinserve
        app.kubernetes.io/component: worker
    spec:
      automountServiceAccountToken: false
      # Kubernetes would otherwise add variables of its own that begin with TWINSERVE_.
      enableServiceLinks: false
      # So that the pause container is process 1, and reaps the children of a process that was killed.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: worker
          image: twinserve
          # It has no port to probe. It restarts its own slots, and a frozen one's job goes to another worker.
          args: [worker]
          envFrom:
            - configMapRef:
                name: twinserve
          env:
            - name: TWINSERVE_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: twinserve
                  key: database-url
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "2", memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
